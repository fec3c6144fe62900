// Package grant is the signed statement of what one execution may reach. The manager signs it, the runner carries
// it, and the proxy checks it with a public key alone.
//
// Pods outlive an upgrade, so within one version claims may be added but never change meaning.
package grant
