apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509:
    clientCAFile: "{{.Dir}}/pki/ca.crt"
featureGates:
  ImageVolume: {{.ImageVolumes}}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
volumePluginDir: /var/lib/kubelet/volume-plugins # the default is in the host's /usr
clusterDomain: cluster.local
clusterDNS: [{{.IP}}]
resolvConf: "" # the host's resolvers are out of reach

# Take the host as it is.
failCgroupV1: false
failSwapOn: false
# Both of these would need CAP_SYS_RESOURCE.
oomScoreAdj: 0
maxOpenFiles: 0
# The disk is the host's, and a collected image could not be pulled again.
imageGCHighThresholdPercent: 100
evictionHard:
  imagefs.available: 0%
  nodefs.available: 0%
  nodefs.inodesFree: 0%

# Do not throttle a burst of Pods.
maxPods: 250
kubeAPIQPS: 500
kubeAPIBurst: 1000
eventRecordQPS: 500
eventBurst: 1000
registryPullQPS: 0
serializeImagePulls: false
