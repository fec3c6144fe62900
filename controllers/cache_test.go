package controllers

import (
	"context"
	"errors"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

// pages serves total executions, of which the odd ones have finished. The page that starts at failAt fails.
func pages(t *testing.T, total, failAt int) *toolscache.ListWatch {
	t.Helper()
	return &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if options.Limit != pageSize || options.ResourceVersion != "" {
			t.Errorf("an API server would not page this: %+v", options)
		}
		from, _ := strconv.Atoi(options.Continue)
		if from == failAt {
			return nil, errors.New("the token expired")
		}
		page := &v1alpha1.ToolExecutionList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
		for i := from; i < min(from+pageSize, total); i++ {
			e := v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}}
			e.Spec.Call.Args, e.Status.Stdout, e.Status.Phase = []string{"in"}, "out", v1alpha1.PhaseRunning
			if i%2 == 1 {
				e.Status.Phase = v1alpha1.PhaseSucceeded
			}
			page.Items = append(page.Items, e)
		}
		if from+pageSize < total {
			page.Continue = strconv.Itoa(from + pageSize)
		}
		return page, nil
	}}
}

func TestTheCacheListsEveryPageAndKeepsNoResult(t *testing.T) {
	const total = 2*pageSize + 3
	list, err := listTrimmed(t.Context(), pages(t, total, -1))
	if err != nil {
		t.Fatal(err)
	}
	all := list.(*v1alpha1.ToolExecutionList)
	if len(all.Items) != total || all.ResourceVersion != "7" || all.Continue != "" {
		t.Fatalf("%d executions of %d, at %+v", len(all.Items), total, all.ListMeta)
	}
	for i, e := range all.Items {
		running := i%2 == 0
		if e.Name != strconv.Itoa(i) || e.Status.Finished() == running || (e.Status.Stdout != "") != running || (e.Spec.Call.Args != nil) != running {
			t.Errorf("execution %d: %+v", i, e)
		}
	}
}

// An informer takes what a list leaves out for deleted.
func TestTheCacheTakesNoPartOfAList(t *testing.T) {
	if list, err := listTrimmed(t.Context(), pages(t, 2*pageSize, pageSize)); err == nil {
		t.Fatalf("got %v", list)
	}
}
