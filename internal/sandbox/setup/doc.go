// Package setup is the first container of a sandbox Pod. It makes what a Pod spec cannot ask for: a working directory
// that the tool's user owns, a name for that user, and a termination log that the tool cannot write.
//
// It runs from the runner's image, under the tool's UID, and never sees a call. Its postStart hook waits until all is
// made, and the kubelet starts the tool's container as soon as the hook returns. After an init container, it would wait
// for its next poll.
package setup
