// Package release tests the files of make dist and make push as a user would, from a folder outside the
// checkout. It removes Toolcell from the development cluster and puts it back, so nothing else may use
// the cluster meanwhile. The upgrade starts from the commit that TOOLCELL_RELEASED names, which the clone must hold.
package release
