// Package schema checks JSON against a JSON Schema, and words the result so that a model can correct itself.
//
// The schema comes from a tool's author and the JSON from a model, so every check is bounded in depth and in work,
// and a $ref can reach nothing outside its own schema.
package schema
