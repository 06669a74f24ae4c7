apiVersion: v2
name: helm-tenancy
description: An admission webhook that gives every Helm release one owner.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
dependencies:
  - name: helm-tenancy-crds
    version: ^1
    alias: crds
    condition: crds.install
