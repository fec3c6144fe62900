// Package modelapi gives a Tool's name and schemas the form that model APIs and MCP clients accept. They refuse a
// whole request for one name or schema that they dislike. The manager enforces the Tool's own schemas all the same.
package modelapi
