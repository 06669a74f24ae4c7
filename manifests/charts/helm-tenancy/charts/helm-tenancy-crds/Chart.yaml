apiVersion: v2
name: helm-tenancy-crds
description: The CustomResourceDefinitions of helm-tenancy, as templates so that Helm upgrades them.
# Raise it whenever a CRD changes.
version: 1.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
