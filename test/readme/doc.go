// Package readme runs the snippets of the README and of some other pages on the development cluster, and checks the links of every page.
package readme
