# How crd-ref-docs writes docs/api.md.
processor:
  ignoreTypes: ["List$"]
  ignoreFields: ["TypeMeta$"]
render:
  knownTypes:
  - {name: RawMessage, package: encoding/json, link: "https://www.json.org/"}
  kubernetesVersion: "1.34"
