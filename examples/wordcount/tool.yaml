apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: wordcount
spec:
  type: Function
  description: Counts the words of a text exactly. A word is a run of characters between white space.
  sandbox:
    # Replace this with the name and digest that you pushed.
    image: registry.example.com/tools/wordcount@sha256:0000000000000000000000000000000000000000000000000000000000000000
    command: [/wordcount]
    limits: {memory: 64Mi}
  timeoutSeconds: 10
  inputSchema:
    type: object
    required: [text]
    additionalProperties: false
    properties:
      text: {type: string, description: The text to count.}
  outputSchema:
    type: object
    required: [words]
    additionalProperties: false
    properties:
      words: {type: integer, minimum: 0}
