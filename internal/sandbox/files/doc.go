// Package files carries out the requests of package fileop. It runs as an ordinary command of a session, under the
// tool's guards, so it can do nothing that the tool's own code could not.
package files
