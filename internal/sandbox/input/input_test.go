package input

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// start returns the input's name, and how the script has ended.
func start(script string, args ...string) (name string, ended chan error) {
	name, ended = rand.Text(), make(chan error, 1)
	go func() { ended <- RunCommand(name, append([]string{"sh", "-c", script}, args...)) }()
	return name, ended
}

func send(name, data string) error {
	return Send(name, strings.NewReader(base64.StdEncoding.EncodeToString([]byte(data))))
}

func TestInputArrivesInOrderUntilItIsClosed(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved")
	name, ended := start(`cat > "$0"; exit 3`, saved)
	long := strings.Repeat("\x00\xff", 100_000)
	if err := errors.Join(send(name, orderClose), send(name, long), Close(name)); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; !errors.Is(err, ExitCode(3)) {
		t.Errorf("the command ended with %v", err)
	}
	if got, _ := os.ReadFile(saved); string(got) != orderClose+long {
		t.Errorf("the command read %d bytes", len(got))
	}
}

func TestInputAfterTheCloseIsRefused(t *testing.T) {
	released := filepath.Join(t.TempDir(), "released")
	name, ended := start(`until test -e "$0"; do sleep 0.01; done; kill -9 $$`, released)
	if err := errors.Join(Close(name), send(name, "late")); err == nil || err.Error() != "the command's stdin is closed" {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(os.WriteFile(released, nil, 0o600), <-ended); !errors.Is(err, ExitCode(137)) {
		t.Errorf("the command ended with %v", err)
	}
}
