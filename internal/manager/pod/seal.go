package pod

import (
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/toolcell/toolcell/internal/manager/result"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// usualSealTime is how long a policy engine ordinarily takes. Until then, an open network is no news.
const usualSealTime = 5 * time.Second

// SealOrder is the order for a Pod's seal check. It is nil for a Pod that needs none, and until the Pod's IP is
// published, which is when a policy engine first learns of it.
func (s Settings) SealOrder(pod *corev1.Pod, proxyIP string) *wire.SealOrder {
	if pod.Labels[Label] != Proxied || pod.Status.PodIP == "" || pod.Status.HostIP == "" || proxyIP == "" {
		return nil
	}
	order := &wire.SealOrder{Proxy: net.JoinHostPort(proxyIP, strconv.Itoa(wire.ProxyPort))}
	if s.KubeletPort != 0 {
		order.Kubelet = net.JoinHostPort(pod.Status.HostIP, strconv.Itoa(int(s.KubeletPort)))
	}
	return order
}

// Unsealed says why a Pod that needs a seal has none, and when to look again. since is when it was first without one.
func Unsealed(pod *corev1.Pod, seal wire.Seal, since, now time.Time) (_ *Obstacle, again time.Time) {
	if pod.Labels[Label] != Proxied || seal.Sealed {
		return nil, time.Time{}
	}
	if usual := since.Add(usualSealTime); seal.Cause == "" || now.Before(usual) {
		if seal.Cause != "" {
			again = usual
		}
		return Starting(pod), again
	}
	return &Obstacle{Failure: *result.NetworkFailure(seal.Stop), Final: since.Add(grace)}, time.Time{}
}
