// Package probe is the part of "kubectl toolcell verify" that runs in a sandbox, as its tool. It is built into the
// runner, which every sandbox has, so it needs nothing of the image. Each probe ends by itself a little past the limit
// that it tries, so a missing guard does the node no harm.
package probe
