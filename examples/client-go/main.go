// Client-go calls a Tool with plain client-go, and nothing of Toolcell's but the API types.
//
//	client-go python 'print(6*7)'
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const resource = "toolexecutions"

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: client-go TOOL SCRIPT")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func connect() (api *rest.RESTClient, namespace string, _ error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, "", err
	}
	if namespace, _, err = loader.Namespace(); err != nil {
		return nil, "", err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, "", err
	}
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	api, err = rest.RESTClientFor(config)
	return api, namespace, err
}

func run(tool, script string) error {
	api, namespace, err := connect()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	execution := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{GenerateName: "call-"}}
	execution.Spec.ToolRef = &v1alpha1.ToolReference{Name: tool}
	execution.Spec.Call.Script = &script
	if err := api.Post().Namespace(namespace).Resource(resource).Body(execution).Do(ctx).Into(execution); err != nil {
		return err
	}

	// Until takes a dropped watch up again.
	source := cache.NewListWatchFromClient(api, resource, namespace, fields.OneTermEqualSelector("metadata.name", execution.Name))
	_, err = watchtools.Until(ctx, execution.ResourceVersion, source, func(event watch.Event) (bool, error) {
		latest, ok := event.Object.(*v1alpha1.ToolExecution)
		if !ok || event.Type == watch.Deleted {
			return false, fmt.Errorf("the watch of %s ended with %s", execution.Name, event.Type)
		}
		execution = latest
		return latest.Status.Finished(), nil
	})
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		return errors.Join(err, api.Patch(types.MergePatchType).Namespace(namespace).Resource(resource).Name(execution.Name).
			Body([]byte(`{"spec":{"cancel":true}}`)).Do(cleanup).Error())
	}

	fmt.Print(execution.Status.Stdout)
	if execution.Status.Phase != v1alpha1.PhaseSucceeded {
		return fmt.Errorf("%s: %s", execution.Status.Reason, execution.Status.Message)
	}
	return nil
}
