package permit

import (
	"crypto/sha256"
	"fmt"
)

const (
	// Service is the name of the store's Service, in Toolcell's namespace, and PortName and Port are its port's.
	Service, PortName, Port = "toolcell-store", "http", 8080
	// KeysConfigMap publishes the keys that the store accepts, as grant.KeysFile.
	KeysConfigMap = "toolcell-store-keys"
)

// ProxyPath leads from the API server to the store that is installed in a namespace.
func ProxyPath(namespace string) string {
	return "/api/v1/namespaces/" + namespace + "/services/" + Service + ":" + PortName + "/proxy"
}

// The names of an execution's objects. No name depends on content, so none tells what another execution holds.
const (
	Stdout, Stderr = "stdout", "stderr"
	// UnlistedFiles is the archive of the output files that the status does not list.
	UnlistedFiles = "unlisted"
	// InputPrefix begins the name of each upload.
	InputPrefix = "in-"
)

// Input names the upload of an entry of spec.call.files.
func Input(index int) string { return fmt.Sprint(InputPrefix, index) }

// Output names an output file.
func Output(name string) string { return fmt.Sprintf("out-%.12x", sha256.Sum256([]byte(name))) }
