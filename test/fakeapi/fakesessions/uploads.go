package fakesessions

import (
	"encoding/base64"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/fakeapi"
)

// admit gives the first status of an execution. One with uploads is answered when the last has arrived, and Run then
// sees their content in Base64, beside their size.
func (m *Manager) admit(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
	if m.NoStore && slices.ContainsFunc(e.Spec.Call.Files, v1alpha1.InputFile.IsUpload) {
		return Finished(v1alpha1.ReasonStoreUnavailable, metav1.ConditionFalse)
	}
	e = e.DeepCopy()
	var arriving sync.Mutex
	status, files := v1alpha1.ToolExecutionStatus{Phase: v1alpha1.PhasePending}, e.Spec.Call.Files
	for i, file := range files {
		if !file.IsUpload() {
			continue
		}
		url := m.Store.Files.Await(file, func(content []byte) {
			arriving.Lock()
			defer arriving.Unlock()
			files[i].Base64 = new(base64.StdEncoding.EncodeToString(content))
			if !slices.ContainsFunc(files, func(f v1alpha1.InputFile) bool { return f.IsUpload() && f.Base64 == nil }) {
				m.Finish(e.Name, m.answer(e))
			}
		})
		status.Uploads = append(status.Uploads, v1alpha1.Upload{Name: file.Name, URL: url})
	}
	if len(status.Uploads) == 0 {
		return m.answer(e)
	}
	return status
}

// Finish writes the last status of an execution that waits.
func (m *Manager) Finish(name string, status v1alpha1.ToolExecutionStatus) {
	var e v1alpha1.ToolExecution
	e.Namespace, e.Name, e.Status = Namespace, name, status
	if _, err := m.Store.UpdateStatus(&e); err != nil {
		m.t.Errorf("finishing %v: %v", fakeapi.KeyOf(&e), err)
	}
}

// Content returns what Run is given of one of a call's files.
func Content(file v1alpha1.InputFile) []byte {
	content, _ := base64.StdEncoding.DecodeString(*file.Base64) // What is not base64 compares as other content.
	return content
}

// ReturnFiles is a Run that succeeds, and returns each of the call's files from the store.
func (m *Manager) ReturnFiles(e *v1alpha1.ToolExecution) v1alpha1.ToolExecutionStatus {
	status := Echo(e)
	for _, file := range e.Spec.Call.Files {
		output := m.Store.Files.Output(file.Name, Content(file))
		output.Executable = new(file.Executable == nil || *file.Executable)
		status.Files = append(status.Files, output)
	}
	return status
}
