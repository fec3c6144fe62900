// Package conversation keeps a model's state from one tool call to the next, in a session for each Tool that has them. It
// replaces a session that ends, and words what the model must be told. A Conversation holds the sessions of one process.
// Handles holds nothing, and has the model name its session in each call. The package knows of no protocol or transport.
package conversation
