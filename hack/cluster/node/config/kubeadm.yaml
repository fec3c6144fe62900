# kubeadm only makes the certificates and the kubeconfigs.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v{{.Version}}
certificatesDir: "{{.Dir}}/pki"
encryptionAlgorithm: ECDSA-P256 # RSA keys take seconds to make
apiServer:
  certSANs: [127.0.0.1]
networking:
  serviceSubnet: {{.ServiceCIDR}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint:
  advertiseAddress: {{.IP}}
nodeRegistration:
  name: {{.Name}}
  criSocket: unix:///run/containerd/containerd.sock # or kubeadm looks for the host's
