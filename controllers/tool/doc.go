// Package tool keeps each Tool's pool of warm Pods, and says in its status whether the Tool can be called.
package tool
