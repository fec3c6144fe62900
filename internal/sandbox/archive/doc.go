// Package archive unpacks a caller's tar archive, which is as untrusted as its code, and packs output files into one.
package archive
