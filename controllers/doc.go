// Package controllers puts the manager together: one controller for each kind, in the packages below, and the parts of
// internal/manager that they share. set.go joins them, and manager.go gives them to controller-runtime. The simulation
// drives the same Set in that library's place.
package controllers
