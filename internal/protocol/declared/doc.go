// Package declared holds content to the size and the hash that were declared for it. The store and the runner read each
// large file through it, so that neither takes a part, or other content, for the whole.
package declared
