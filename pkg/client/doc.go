// Package client runs tool calls through Toolcell.
//
//	c, err := client.FromEnvironment()
//	result, err := c.Run(ctx, client.Call{Tool: "python", Script: "print(6*7)"})
//	fmt.Print(result.Status.Stdout)
//
// OpenSession keeps a sandbox and its state for many calls, and RunBatch spreads calls over sessions that keep nothing.
//
// Files of any size go in by Call.Files or Call.Paths, and come out by Result.File, OpenFile or SaveFiles.
//
// A tool that failed, and a call that was refused, are results. An error means that there is no result to read.
// It needs the toolcell-agent role and no more.
package client
