// Package harness lets a test use a cluster with Toolcell installed, as a user would.
//
//	ns := harness.NewNamespace(t)
//	execution := ns.Run(t, harness.Python("print(6*7)"))
//	harness.Expect(t, execution).Completed().Stdout("42\n")
//
// It needs KUBECONFIG, kubectl on PATH, and the development images on the node. Every function fails the test that
// it is given, so parallel subtests can share a namespace.
package harness
