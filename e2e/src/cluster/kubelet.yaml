apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
# A changed Secret or ConfigMap reaches a pod this soon. The default is a minute.
syncFrequency: 3s
resolvConf: ""
# Nothing answers there. Without it every pod gets a warning.
clusterDNS: [10.244.0.1]
volumePluginDir: /var/lib/kubelet/volume-plugins
makeIPTablesUtilChains: false

# Only the private network reaches this kubelet.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}

# Run on whatever machine this is.
failSwapOn: false
failCgroupV1: false
oomScoreAdj: 0
featureGates: {KubeletInUserNamespace: true}
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
