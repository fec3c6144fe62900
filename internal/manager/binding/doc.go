// Package binding knows which sandbox Pod belongs to which execution, session or pool, and is the only one to create, claim,
// change or delete such a Pod. It also writes the NetworkPolicies that must exist before one does.
//
// It keeps one record for each Pod, fed by the watch and by the answers to its own writes, whichever is newer. So a
// caller sees its own writes at once, and needs no memory of them. Where a record is in doubt, it asks the API server.
//
// A claim, and the deletion of an unclaimed Pod, both carry the Pod's resourceVersion. Of any two that race for a Pod,
// even from two leaders, one fails. TestTwoLeadersClaimEachPodOnce guards this.
package binding
