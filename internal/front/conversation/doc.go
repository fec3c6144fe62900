// Package conversation keeps a model's state from one tool call to the next. It holds a session for each Tool that has
// them, replaces one that ends, and words what the model must be told. It knows of no protocol or transport.
package conversation
