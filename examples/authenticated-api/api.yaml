# A stand-in for a company's API. Its token may do anything there, so only the route keeps a tool to reading tickets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 65534}
      containers:
      - name: api
        image: toolcell.local/python:dev # on your own cluster: python:3.12-slim
        env:
        - name: TOKEN
          valueFrom:
            secretKeyRef: {name: helpdesk-token, key: token}
        resources:
          requests: {cpu: 20m}
        readinessProbe:
          tcpSocket: {port: 8080}
          periodSeconds: 1
        command:
        - python3
        - -c
        - |
          import hmac, http.server, json, os

          PAGES = {
              "/v1/tickets": [
                  {"id": 1, "open": False, "title": "The mug arrived chipped"},
                  {"id": 2, "open": True, "title": "The kettle does not switch off"},
                  {"id": 3, "open": True, "title": "Where is my teapot?"},
              ],
              "/v1/customers": [{"name": "Ada", "email": "ada@example.com"}],
          }
          PAGES |= {f"/v1/tickets/{ticket['id']}": ticket for ticket in PAGES["/v1/tickets"]}

          class Handler(http.server.BaseHTTPRequestHandler):
              def do_GET(self):
                  if not hmac.compare_digest(self.headers.get("Authorization", ""), "Bearer " + os.environ["TOKEN"]):
                      return self.send_error(401)
                  if self.path not in PAGES:
                      return self.send_error(404)
                  self.send_response(200)
                  self.send_header("Content-Type", "application/json")
                  self.end_headers()
                  self.wfile.write(json.dumps(PAGES[self.path]).encode())

              do_DELETE = do_GET  # It answers as if it had deleted the page.

          http.server.ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports: [{port: 80, targetPort: 8080}]
---
# Another host, which has no route.
apiVersion: v1
kind: Service
metadata:
  name: wiki
spec:
  selector: {app: api}
  ports: [{port: 80, targetPort: 8080}]
