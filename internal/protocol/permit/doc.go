// Package permit is the protocol of the store: HTTP requests whose URLs the manager has signed. The store checks them with
// a public key alone, and refuses every other request.
//
//	PUT    /v1/NAMESPACE/UID/OBJECT  stores content of exactly Size and SHA256, within Quota, and answers 204
//	GET    /v1/NAMESPACE/UID/OBJECT  serves it, whole or from the start of a Range
//	GET    /v1/NAMESPACE/UID         answers with an execution's Objects
//	DELETE /v1/NAMESPACE/UID         removes those of its objects that begin with Prefix, and answers 204
//	GET    /v1                       answers with the Executions that have any
//
// A refusal has a Refusal for its body. A download URL stands in a finished status, which never changes, so within /v1
// nothing here may change its meaning.
package permit
