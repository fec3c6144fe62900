package harness

import (
	"fmt"
	"strings"
	"testing"
)

// pauseHelpers stops each transfer helper once it has moved a megabyte, and lists it, until it is told to end.
const pauseHelpers = `: >/tmp/paused
while [ ! -e /tmp/enough ]; do
	for pid in $(pidof launcher); do
		written=$(awk '/^wchar/ { print $2 }' /proc/$pid/io)
		if [ "${written:-0}" -gt 1000000 ] && ! grep -qx $pid /tmp/paused && kill -STOP $pid; then echo $pid >>/tmp/paused; fi
	done
done
rm /tmp/enough`

// PauseTransfers halts the node's transfers in their middle, however fast they are. during waits until so many are halted,
// calls fault, and lets them go on.
func (f *Faults) PauseTransfers(t testing.TB) (during func(transfers int, fault func())) {
	t.Helper()
	run := func(script string) {
		t.Helper()
		Eventually(t, func() error {
			_, err := f.shell(script)
			return err
		})
	}
	run("rm -f /tmp/paused; setsid sh -c '" + strings.ReplaceAll(pauseHelpers, "'", `'\''`) + "' >/dev/null 2>&1 & until [ -e /tmp/paused ]; do sleep 0.01; done")
	return func(transfers int, fault func()) {
		t.Helper()
		run(fmt.Sprintf("[ $(wc -l </tmp/paused) -ge %d ] && touch /tmp/enough", transfers))
		fault()
		run("kill -CONT $(cat /tmp/paused); true") // Some have ended with their execs.
	}
}
