package wire

// The runner's roles that give a running command of a session more input. Each takes the input's name first.
const (
	// WithInputRole runs the rest of its arguments with a stdin that stays open.
	WithInputRole = "with-input"
	// SendInputRole passes on its own stdin, which is base64.
	SendInputRole = "send-input"
	// CloseInputRole ends the input.
	CloseInputRole = "close-input"
)
