# Apply db-query.yaml first.
apiVersion: toolcell.dev/v1alpha1
kind: ToolExecution
metadata:
  name: best-sellers
spec:
  toolRef: {name: db-query}
  call:
    input:
      query: >-
        SELECT name, sum(quantity) AS sold FROM orders JOIN products ON products.id = product_id
        GROUP BY name ORDER BY sold DESC
      max_rows: 2
