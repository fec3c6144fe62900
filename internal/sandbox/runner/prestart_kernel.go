package runner

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/wire"
	"github.com/toolcell/toolcell/internal/sandbox/kernel"
)

// kernelProcess is the runner's side of a kernel.
type kernelProcess struct {
	driver      *kernel.Driver
	settings    *wire.Kernel
	outputBytes int64
	channel     *os.File
	order       kernel.Order

	// cellBegan says that what the driver sends from now on is about the cell.
	cellBegan atomic.Bool
	// Until heardAll is closed, only listen touches shown and failedImport.
	heardAll     chan struct{}
	shown        *kernel.Shown
	failedImport kernel.Message

	// In a session, cellEnds holds the last that the driver has reported.
	cellEnds chan kernel.CellEnd
}

// installKernel writes the driver beside the tool's home, and has the spec launch that.
func installKernel(spec *launchSpec, settings *wire.Kernel, emit Emit) (*kernelProcess, wire.Stop) {
	folder := filepath.Join(filepath.Dir(cmp.Or(os.Getenv(wire.HomeVariable), wire.HomeDir)), ".toolcell-kernel")
	driver, err := kernel.Install(folder, spec.Argv, spec.Limits.OutputBytes)
	if err != nil {
		return nil, wire.Stop{Cause: wire.NotWaiting, Detail: "its driver could not be written: " + err.Error()}
	}
	spec.Argv, spec.KeepChannel, spec.Filter.InSession = driver.Argv(settings.Preload), true, settings.MayServeSession
	return &kernelProcess{
		driver: driver, settings: settings, outputBytes: spec.Limits.OutputBytes, shown: kernel.NewShown(spec.Limits.OutputBytes, emit),
		heardAll: make(chan struct{}), cellEnds: make(chan kernel.CellEnd, 1),
	}, wire.Stop{}
}

// listen reads the channel to its end. ready is closed once the driver waits for its cell.
func (k *kernelProcess) listen(channel *os.File) (ready <-chan struct{}) {
	k.channel = channel
	saidReady := make(chan struct{})
	go func() {
		defer close(k.heardAll)
		preloading := true
		for message := range kernel.Messages(channel, k.outputBytes) {
			switch {
			case k.cellBegan.Load():
				k.shown.Add(message)
			case message.Ended != nil:
				select {
				case <-k.cellEnds:
				default:
				}
				k.cellEnds <- *message.Ended
			case preloading && message.Error != nil:
				k.failedImport = message
			case preloading && message.Ready:
				preloading = false
				close(saidReady)
			}
		}
	}()
	return saidReady
}

// prepare makes the order for a job. The driver was started with the variables before, and the job should have those after.
func (k *kernelProcess) prepare(job *wire.Job, before, after []string) {
	k.order = k.driver.OrderFor(job.Argv, job.Script != "", changedVariables(before, after))
}

func changedVariables(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(after), func(variable string) bool { return slices.Contains(before, variable) })
}

func (k *kernelProcess) runCell() {
	k.cellBegan.Store(true)
	go func() { _ = k.order.Send(k.channel) }() // It fails if the driver has died, which its exit shows.
}

// lastReadTimeout bounds the wait for the end of a channel whose writers are dead. A descriptor in flight on a Unix socket
// can hold it open.
const lastReadTimeout = 5 * time.Second

// awaitSilence is for when the tool's processes are dead.
func (k *kernelProcess) awaitSilence() {
	_ = k.channel.SetReadDeadline(time.Now().Add(lastReadTimeout))
	<-k.heardAll
}

// preloadFailure is the exception of the module that could not be imported, if that is why the driver has ended.
func (k *kernelProcess) preloadFailure() (module string, _ *wire.CellError) {
	k.awaitSilence()
	return k.failedImport.Module, k.failedImport.Error
}

func (k *kernelProcess) finish(end *wire.End) {
	k.awaitSilence()
	k.shown.Finish(end)
}
