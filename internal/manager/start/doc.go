// Package start takes an execution or a session from its plan to a Pod whose runner can be committed to: through the queue,
// to a warm Pod or a new one, and on until that answers, is sealed and has started its tool ahead.
//
// It has the shape of a controller's loop, and each controller runs it as a part of its own. Observe fills a Snapshot,
// Decide turns that into one Step without any I/O, and Take carries out a step that concerns only the queue and the Pod.
// The other steps end in a status, which is the controller's to write.
package start
