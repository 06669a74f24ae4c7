ARG NODE_IMAGE=node:24.16.0-bookworm-slim

# What these two stages make runs on any processor or is only unpacked, so another platform needs no emulator.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
# The reconciler runs tenants' work under these three, so a base image without them is refused.
RUN prlimit --version && setpriv --version && nice true
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS helm
ARG TARGETARCH
# For another version, or a processor that is not listed, pass its URL and the checksum from Helm's release notes.
ARG HELM_URL=https://get.helm.sh/helm-v4.2.0-linux-${TARGETARCH}.tar.gz
ARG HELM_SHA256=""
ADD ${HELM_URL} /helm.tar.gz
RUN case "${TARGETARCH}" in \
      amd64) known=97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096 ;; \
      arm64) known=1f8de130dfbd04de64978e7b852a7a547be1404956a366608276d2520b678670 ;; \
    esac \
 && echo "${HELM_SHA256:-$known}  /helm.tar.gz" | sha256sum --check \
 && mkdir /helm && tar -xzf /helm.tar.gz -C /helm --strip-components=1 --no-same-owner

FROM ${NODE_IMAGE}
COPY --from=helm /helm/helm /usr/local/bin/helm
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
USER 65532:65532
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
