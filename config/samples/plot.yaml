# A CSV goes in, and a PNG comes back:
#   kubectl get tex/plot -o jsonpath='{.status.files[0].base64}' | base64 -d >plot.png
apiVersion: toolcell.dev/v1alpha1
kind: ToolExecution
metadata:
  name: plot
spec:
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: any image with matplotlib
    command: [python3]
    scriptName: main.py
    limits: {cpu: 1}
  call:
    files:
    - name: data.csv
      text: |
        day,calls
        1,120
        2,340
        3,290
    script: |
      import csv
      import matplotlib.pyplot as plt

      rows = list(csv.DictReader(open("data.csv")))
      plt.bar([row["day"] for row in rows], [int(row["calls"]) for row in rows])
      plt.savefig("plot.png")
