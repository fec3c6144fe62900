// Package plan turns an execution, its Tool and the policies into a plan, or into a refusal that says what to
// change. It does no I/O.
//
// Defaults are applied here and not in the CRD schema, where they would override a Tool's values.
package plan
