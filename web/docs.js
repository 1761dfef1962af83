// The API's reference, drawn by the Swagger UI that the binary embeds. It uses the key of the other pages.

import { askForKey, mountKey, storedKey } from "./key.js";

/** @type {(options: object) => void} */
const swaggerUi = Reflect.get(window, "SwaggerUIBundle");

mountKey();
swaggerUi({
  url: "openapi.yaml",
  dom_id: "#reference",
  deepLinking: true,
  tryItOutEnabled: true,
  /** @param {{ headers: Record<string, string> }} request */
  requestInterceptor(request) {
    if (storedKey()) request.headers.Authorization = `Bearer ${storedKey()}`;
    return request;
  },
  /** @param {{ status: number }} response */
  responseInterceptor(response) {
    if (response.status === 401) askForKey(storedKey() ? "That key was refused." : "This server needs a key.");
    return response;
  },
});
