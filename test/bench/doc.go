// Package bench measures Toolcell on the development cluster. A benchmark needs the cluster to itself.
package bench
