package harness

import (
	"fmt"
	"path/filepath"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Identity is a way into the cluster with a ServiceAccount's token, and no other credential.
type Identity struct {
	// Kubeconfig is the path of a file whose context has the account's namespace.
	Kubeconfig string
	Config     *rest.Config
	Client     client.Client
}

// Agent is a new ServiceAccount that has only the role toolcell-agent, in this namespace.
func (ns *Namespace) Agent(t testing.TB) *Identity {
	t.Helper()
	return ns.Account(t, "toolcell-agent")
}

// Account is a new ServiceAccount with the given ClusterRoles in this namespace. It returns once they are in force.
func (ns *Namespace) Account(t testing.TB, clusterRoles ...string) *Identity {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: ns.Name, GenerateName: "account-"}
	account := &corev1.ServiceAccount{ObjectMeta: meta}
	if err := Client(t).Create(t.Context(), account); err != nil {
		t.Fatalf("creating a ServiceAccount: %v", err)
	}
	id := ns.Identity(t, account.Name)
	for _, name := range clusterRoles {
		var role rbacv1.ClusterRole
		if err := Client(t).Get(t.Context(), client.ObjectKey{Name: name}, &role); err != nil {
			t.Fatal(err)
		}
		if err := Client(t).Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: meta,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account.Name}},
		}); err != nil {
			t.Fatalf("binding %s: %v", name, err)
		}
		rule := role.Rules[0]
		Eventually(t, func() error {
			if !id.May(t, authorizationv1.ResourceAttributes{Namespace: ns.Name, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0]}) {
				return fmt.Errorf("the role %s is not in force", name)
			}
			return nil
		})
	}
	return id
}

// Identity issues a token for a ServiceAccount that exists in the namespace.
func (ns *Namespace) Identity(t testing.TB, serviceAccount string) *Identity {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("acting as %s/%s: %v", ns.Name, serviceAccount, err)
		}
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: serviceAccount}}
	token := &authenticationv1.TokenRequest{}
	check(Client(t).SubResource("token").Create(t.Context(), account, token))

	file, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	check(err)
	check(clientcmdapi.MinifyConfig(file))
	current := file.Contexts[file.CurrentContext]
	current.AuthInfo, current.Namespace = serviceAccount, ns.Name
	file.AuthInfos = map[string]*clientcmdapi.AuthInfo{serviceAccount: {Token: token.Status.Token}}

	id := &Identity{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	check(clientcmd.WriteToFile(*file, id.Kubeconfig))
	id.Config, err = clientcmd.BuildConfigFromFlags("", id.Kubeconfig)
	check(err)
	id.Config.QPS = -1
	id.Client, err = client.New(id.Config, client.Options{Scheme: Client(t).Scheme(), Mapper: Client(t).RESTMapper()})
	check(err)
	return id
}

// May says whether RBAC allows a request. Admission may still refuse it.
func (id *Identity) May(t testing.TB, request authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request}}
	if err := id.Client.Create(t.Context(), review); err != nil {
		t.Fatalf("reviewing access: %v", err)
	}
	return review.Status.Allowed
}
