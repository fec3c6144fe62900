// Package hostrule reads the hosts of allowlists and of requests. Both go through one normal form, so that no
// spelling of a host can be authorised as one thing and dialled as another.
package hostrule
