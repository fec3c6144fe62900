package v1alpha1

// Route opens some paths and methods of one origin, and nothing else there. The egress proxy adds its credential to
// each request, so the tool never holds it.
type Route struct {
	// Name is what a Tool lists in sandbox.network.routes.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Name string `json:"name"`

	// URL is the scheme, host, port and path prefix, such as https://api.example.com/v1/. The prefix covers whole
	// segments: /v1 covers /v1 and /v1/a, and not /v10. With http://, a credential goes only to privateCIDRs.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('https://') || self.startsWith('http://')",message="must begin with https:// or http://"
	URL string `json:"url"`

	// Methods are the HTTP methods that may be used, in capitals. Default: GET and HEAD. TRACE and CONNECT are refused.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=16
	// +kubebuilder:validation:items:Pattern=`^[A-Z]+$`
	// +listType=atomic
	// +optional
	Methods []string `json:"methods,omitzero"`

	// Credential is added to each request. Without one, the route is a rule on paths and methods.
	// +optional
	Credential *Credential `json:"credential,omitempty"`

	// CABundle holds the PEM certificates that the origin's must chain to, in place of Mozilla's roots.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	CABundle string `json:"caBundle,omitempty"`
}

// Credential is a header whose value comes from a Secret. It replaces any that the tool sends.
// +kubebuilder:validation:XValidation:rule="!has(self.username) || !has(self.prefix)",message="username makes the prefix Basic; set one of the two"
type Credential struct {
	// SecretKeyRef names a Secret in Toolcell's own namespace. White space around the value is dropped, and a change
	// applies to the next call.
	SecretKeyRef CredentialSource `json:"secretKeyRef"`

	// Header is the header's name. Default: Authorization.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Header string `json:"header,omitempty"`

	// Prefix goes before the value, such as "Bearer ", with its space.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// Username makes it basic authentication, with the value as the password.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Username string `json:"username,omitempty"`
}

// CredentialSource is one key of a Secret.
type CredentialSource struct {
	// Name is the Secret's.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key is the key in its data.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// RouteStatus tells a Tool's callers what one of its routes opens.
type RouteStatus struct {
	// Name is the route's.
	Name string `json:"name"`

	// URL is the prefix of the URLs that it opens.
	URL string `json:"url"`

	// Methods are the HTTP methods that may be used there.
	// +listType=atomic
	Methods []string `json:"methods"`

	// Authenticated says that the proxy adds a credential, so the tool needs none.
	// +optional
	Authenticated bool `json:"authenticated,omitempty"`
}
