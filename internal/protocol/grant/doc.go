// Package grant is the signed statement of what one execution may reach. The manager signs it, the runner carries
// it, and the proxy checks it with a public key alone. The credentials of its routes are sealed, so that only the proxy
// can read them.
//
// Pods outlive an upgrade, so within one version claims may be added but never change meaning.
package grant
