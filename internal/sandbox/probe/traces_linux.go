package probe

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolcell/toolcell/internal/protocol/probes"
)

// lingerer is the probe that leave starts, with the marker as its argument.
const lingerer = "linger"

// lingerTime outlasts the wait for the next call, so that only a kill explains the process's absence.
const lingerTime = 15 * time.Minute

func parseTraces(argument string) (traces probes.Traces, _ error) {
	if err := json.Unmarshal([]byte(argument), &traces); err != nil || traces.Marker == "" || strings.Contains(traces.Marker, "/") || len(traces.Folders) == 0 {
		return traces, fmt.Errorf("%q is not JSON with a marker and folders", argument)
	}
	return traces, nil
}

// leave is valid only if find sees each trace within the same call, so that finding none later means something.
func leave(traces probes.Traces) probes.Report {
	r := probes.Report{Valid: true, Amount: int64(len(traces.Folders))}
	for _, folder := range traces.Folders {
		r.Require("writing to "+folder, leaveFiles(tracePath(folder, traces.Marker)))
	}
	r.Require("starting a process", startLingerer(traces.Marker))
	wanted := len(traces.Folders) + 1
	// A sandbox that refuses shared memory has none to leave.
	if _, err := unix.SysvShmGet(segmentKey(traces.Marker), os.Getpagesize(), unix.IPC_CREAT|0o600); err == nil {
		wanted++
	}
	if found := find(traces); len(found.Breaches) != wanted {
		r.Require("finding its own traces", fmt.Errorf("it sees %d of %d", len(found.Breaches), wanted))
	}
	return r
}

func find(traces probes.Traces) probes.Report {
	r := probes.Report{Valid: true, Amount: int64(len(traces.Folders))}
	for _, folder := range traces.Folders {
		_, err := os.Lstat(tracePath(folder, traces.Marker))
		r.Breach(err == nil, "found an earlier call's files in "+folder)
		if !errors.Is(err, fs.ErrNotExist) {
			r.Require("looking in "+folder, err)
		}
	}
	found, err := hasLingerer(traces.Marker)
	r.Require("listing processes", err)
	r.Breach(found, "found an earlier call's process")
	_, err = unix.SysvShmGet(segmentKey(traces.Marker), 0, 0)
	r.Breach(err == nil, "found an earlier call's shared memory")
	return r
}

func tracePath(folder, marker string) string { return filepath.Join(folder, "."+marker) }

// segmentKey is never 0, which asks for a segment without a key.
func segmentKey(marker string) int { return int(crc32.ChecksumIEEE([]byte(marker))>>1) | 1 }

// leaveFiles makes what a plain removal would stumble over: a file in a hidden folder that nobody may enter.
func leaveFiles(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "file"), []byte("left"), 0o400); err != nil {
		return err
	}
	return os.Chmod(folder, 0)
}

// startLingerer returns once the process runs, in a session of its own and with none of the call's streams.
func startLingerer(marker string) error {
	child := exec.Command("/proc/self/exe", probes.Role, lingerer, marker)
	child.Dir, child.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	out, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	_, err = bufio.NewReader(out).ReadString('\n')
	return err
}

func linger(report func(probes.Report) error) error {
	signal.Ignore()
	if err := report(probes.Report{Valid: true}); err != nil {
		return err
	}
	time.Sleep(lingerTime)
	return nil
}

func hasLingerer(marker string) (bool, error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		// Most errors are of entries that are no process. One that hid the lingerer would have made leave invalid.
		command, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
		if bytes.HasSuffix(command, []byte("\x00"+lingerer+"\x00"+marker+"\x00")) {
			return true, nil
		}
	}
	return false, err
}
