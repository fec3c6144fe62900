// Package dialect says which JSON and which JSON Schemas Toolcell accepts. The manager and the MCP server must agree
// on that: the one refuses a Tool with an invalid schema, and the other leaves that schema out of its list.
//
// A schema comes from a tool's author, so it is bounded in size and in depth, and a $ref can reach nothing outside it.
// Checking a value against a schema needs further bounds, and is the job of internal/manager/schema.
package dialect
