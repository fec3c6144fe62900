// Package mcp serves a namespace's Tools over the Model Context Protocol.
package mcp
