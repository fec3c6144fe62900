//go:build !unix

package cli

import "io"

// watchReader watches nothing, since Windows has no poll for a pipe. There, the next write finds it closed.
func watchReader(io.Writer, func()) (stop func(), _ error) { return func() {}, nil }
