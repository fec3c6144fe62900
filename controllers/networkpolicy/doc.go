// Package networkpolicy puts back a NetworkPolicy of Toolcell's that was deleted or edited.
package networkpolicy
