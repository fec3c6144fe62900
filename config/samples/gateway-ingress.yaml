# Publishes the gateway. Apply it in Toolcell's namespace, with your own host, class and certificate.
# Every request carries a token, so publish it only over TLS.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: toolcell-gateway
  # These are ingress-nginx's. Any other controller or load balancer needs the same settings, under its own names.
  annotations:
    # A file is uploaded as one request. Pass it on as it arrives, and leave its limit to the gateway.
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    # Output is streamed in one response, which stays open for as long as a command or a cell runs.
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    # Write HTTPS if the gateway has a certificate of its own.
    nginx.ingress.kubernetes.io/backend-protocol: HTTP
spec:
  ingressClassName: nginx
  tls:
  - hosts: [toolcell.example.com]
    secretName: toolcell-ingress-tls
  rules:
  - host: toolcell.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: toolcell-gateway
            port: {name: http}
