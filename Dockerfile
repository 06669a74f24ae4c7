ARG NODE_IMAGE=node:24.16.0-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE} AS helm
# For another platform or version, pass its URL and the checksum from Helm's release notes.
ARG HELM_URL=https://get.helm.sh/helm-v4.2.0-linux-amd64.tar.gz
ARG HELM_SHA256=97dbeb971be4ac4b27e3839976d9564c0fb35c6f3b1da89dd1e292d236af4096
ADD ${HELM_URL} /helm.tar.gz
RUN echo "${HELM_SHA256}  /helm.tar.gz" | sha256sum --check \
 && mkdir /helm && tar -xzf /helm.tar.gz -C /helm --strip-components=1 --no-same-owner

FROM ${NODE_IMAGE}
COPY --from=helm /helm/helm /usr/local/bin/helm
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
USER 65532:65532
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
