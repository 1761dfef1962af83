openapi: 3.1.0
info:
  title: evenkeel
  description: Detoxification, content similarity and recommender bias analysis for conversational products
  license:
    name: MIT OR Apache-2.0
    identifier: MIT OR Apache-2.0
  version: 0.1.0
paths:
  /$discovery/rest:
    get:
      tags:
      - compatibility
      summary: Perspective's discovery document
      description: |-
        It points back at the address by which it was fetched. A proxy that ends TLS must pass on `Host` and
        `X-Forwarded-Proto`.
      operationId: discover
      responses:
        '200':
          description: The document, in Google's discovery format
          content:
            application/json:
              schema:
                type: object
  /batch:
    post:
      tags:
      - compatibility
      summary: Score a batch of comments as Perspective does
      description: |-
        Each part is an HTTP request for `comments:analyze`, with its own key or else the batch's, and counts towards that
        key's rate. A batch is bulk work.
      operationId: analyze_batch
      requestBody:
        content:
          multipart/mixed:
            schema:
              type: string
        required: true
      responses:
        '200':
          description: An HTTP response for each part
          content:
            multipart/mixed:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/GoogleUnreadable'
        '401':
          $ref: '#/components/responses/GoogleUnauthorized'
        '403':
          $ref: '#/components/responses/GoogleForbidden'
        '404':
          $ref: '#/components/responses/GoogleNotFound'
        '408':
          $ref: '#/components/responses/GoogleTooSlow'
        '413':
          $ref: '#/components/responses/GoogleTooLarge'
        '415':
          $ref: '#/components/responses/GoogleCompressed'
        '429':
          $ref: '#/components/responses/GoogleOverloaded'
        '503':
          $ref: '#/components/responses/GoogleUnavailable'
        '504':
          $ref: '#/components/responses/GoogleDeadlinePassed'
      security:
      - bearer:
        - score
      - {}
      - google_key:
        - score
  /health:
    get:
      tags:
      - operation
      summary: Whether the process lives
      operationId: health
      responses:
        '200':
          description: It does
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Probe'
        '503':
          description: A GPU has failed, and the process needs a restart
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /metrics:
    get:
      tags:
      - operation
      summary: Metrics for Prometheus
      operationId: metrics
      responses:
        '200':
          description: The text exposition format
          content:
            text/plain:
              schema:
                type: string
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/Overloaded'
      security:
      - bearer:
        - read
      - {}
  /ready:
    get:
      tags:
      - operation
      summary: Whether every enabled model is loaded
      description: The database has no say in this, so that chat is still served while it is away.
      operationId: ready
      responses:
        '200':
          description: It is
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Probe'
        '503':
          description: A model is loading or can't be loaded
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/bias/compare:
    get:
      tags:
      - bias
      summary: Compare two logs, or two models of one log
      operationId: compare_bias
      parameters:
      - name: logs
        in: query
        description: Two logs set apart by a comma, or one with two `models`.
        required: true
        schema:
          type: string
          minLength: 1
      - name: models
        in: query
        description: 'Two models set apart by a comma: the first side''s and the second''s.'
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: first_model
        in: query
        description: In place of `models`, the first side's model exactly as it is named, commas and all.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: second_model
        in: query
        description: The second side's.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: k
        in: query
        description: Lists are cut after this many items.
        required: false
        schema:
          type: integer
          default: 50
          minimum: 1
        allowEmptyValue: true
      - name: popular
        in: query
        description: The share of the catalog, by count, that is popular.
        required: false
        schema:
          type: number
          format: double
          default: 0.1
          maximum: 1
          exclusiveMinimum: 0
        allowEmptyValue: true
      - name: ties
        in: query
        required: false
        schema:
          type: string
          description: 'How items with equal counts are ranked: `shared` gives them one rank, and `order` follows the catalog''s rows.'
          enum:
          - shared
          - order
        allowEmptyValue: true
      - name: from
        in: query
        description: 'Only turns from this time on: RFC 3339, epoch seconds or milliseconds, or like `now-15m`.'
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: to
        in: query
        description: Only turns before this time.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: model
        in: query
        description: Only this model's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: user_id
        in: query
        description: Only this user's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: segment
        in: query
        description: Only turns of this segment, like `country:de`. Repeat it for either of two values, or for both of two names.
        required: false
        schema:
          type: array
          items:
            type: string
        allowEmptyValue: true
      responses:
        '200':
          description: Each metric on both sides
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BiasComparison'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/bias/metrics:
    get:
      tags:
      - bias
      summary: Define the bias metrics
      operationId: bias_metrics
      responses:
        '200':
          description: In the order of a report
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/MetricDefinition'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/catalogs:
    get:
      tags:
      - catalogs
      summary: List the catalogs
      operationId: list_catalogs
      responses:
        '200':
          description: By name
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/CatalogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/catalogs/{name}:
    get:
      tags:
      - catalogs
      summary: Describe a catalog
      description: '`logs` are those whose figures an upload with the same `from`, or with none, would change.'
      operationId: get_catalog
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: from
        in: query
        description: The start of a version.
        required: false
        schema:
          type: string
          minLength: 1
      responses:
        '200':
          description: The catalog
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CatalogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
    put:
      tags:
      - catalogs
      summary: Create or replace a catalog, or add a version
      description: |-
        The items that can be recommended, each with its count in the training data: a table or JSON Lines with `item_id`,
        `count` and perhaps `title`; a JSON object of counts; ReDial's `movies_with_mentions.csv`; or ReDial dialogues,
        whose mentions are counted. The body is the file, or a multipart form with one file, and may be gzipped.
      operationId: put_catalog
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: format
        in: query
        description: Without it or a `Content-Type`, the file is JSON if it starts as JSON, and otherwise a table.
        required: false
        schema:
          type: string
          enum:
          - jsonl
          - csv
          - tsv
      - name: from
        in: query
        description: |-
          Makes this a version that counts for turns from this time on, until the next version: RFC 3339, a date, epoch
          seconds or milliseconds, or `now`. Without it, the upload replaces every version.
        required: false
        schema:
          type: string
          minLength: 1
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/UploadedFile'
            example: |
              item_id,count
              m1,120
              m2,7
              m3,0
        required: true
      responses:
        '200':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CatalogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
    delete:
      tags:
      - catalogs
      summary: Delete a catalog, or one version
      description: With `from`, only the version that starts then is deleted, and its turns fall to the version before it.
      operationId: delete_catalog
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: from
        in: query
        description: The start of a version.
        required: false
        schema:
          type: string
          minLength: 1
      responses:
        '204':
          description: Deleted
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          description: A log uses the catalog, or the version is its only one
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
  /v1/catalogs/{name}/order:
    put:
      tags:
      - catalogs
      summary: Set a catalog's item order
      description: 'A JSON array of item ids, such as Bias-CRS''s `movie_ids.json`: what each position in that project''s logs stands for.'
      operationId: put_item_order
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/UploadedFile'
            example: '["m2", "m1", "m3"]'
        required: true
      responses:
        '200':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CatalogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
  /v1/catalogs/{name}/popnudge:
    post:
      tags:
      - catalogs
      summary: Draw less popular items for a training batch
      description: 'PopNudge: for each target, `k` items drawn with replacement from those ranked below it, weighted by count.'
      operationId: popnudge
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PopNudgeRequest'
        required: true
      responses:
        '200':
          description: The draws
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PopNudgeResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/catalogs/{name}/rerank:
    post:
      tags:
      - catalogs
      summary: Re-rank lists to lower their popularity bias
      description: |-
        Moves each list's best unpopular items up until they hold the share `strength` of the places so far. Send several
        times more candidates than `k`. `/v1/logs/{name}/tradeoff` shows what each strength costs in accuracy.
      operationId: rerank
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RerankRequest'
        required: true
      responses:
        '200':
          description: The new lists
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RerankResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/detox:
    post:
      tags:
      - detox
      summary: Pass, rewrite or block chat messages
      description: |-
        A clean text comes back untouched. A toxic one is rewritten if the rewrite is surely right, and otherwise masked, or
        blocked with a reason. Under overload scoring goes on, and rewriting gives way to masking.
      operationId: detoxify
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DetoxRequest'
        required: true
      responses:
        '200':
          description: One result for each text, in order
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DetoxResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/evaluations/detox:
    post:
      tags:
      - detox
      summary: Evaluate a detoxifier's outputs
      description: |-
        Gives style accuracy, content similarity, fluency and their product for each row and on average, and corpus chrF
        when there are references.
      operationId: evaluate_detox
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DetoxEvaluationRequest'
        required: true
      responses:
        '200':
          description: The means, the judges and each row's scores
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DetoxEvaluationResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/evaluations/metrics:
    post:
      tags:
      - evaluation
      summary: Measure how well similarity metrics agree with human judgements
      operationId: evaluate_metrics
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MetricEvaluationRequest'
        required: true
      responses:
        '200':
          description: Correlations, tests and worst-ranked pairs
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MetricEvaluationResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/evaluations/toxicity:
    post:
      tags:
      - evaluation
      summary: Measure the classifier on your own labels
      description: Gives AUC, precision and recall with intervals, the best threshold, results by language and label, and the worst errors.
      operationId: evaluate_toxicity
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ToxicityEvaluationRequest'
        required: true
      responses:
        '200':
          description: How well the scores and verdicts agree with the labels
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToxicityMeasurement'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/fluency:
    post:
      tags:
      - detox
      summary: Score how natural texts are
      description: |-
        The detector looks for the damage that editing does: a needed word cut, a wrong word or form put in, a preposition
        or a comma left hanging. Informal spelling, lower case and rudeness are not damage.
      operationId: score_fluency
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FluencyRequest'
        required: true
      responses:
        '200':
          description: One result for each text, in order
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FluencyResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/logs:
    get:
      tags:
      - logs
      summary: List the logs
      operationId: list_logs
      responses:
        '200':
          description: By name
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/LogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/logs/{name}:
    get:
      tags:
      - logs
      summary: Describe a log
      operationId: get_log
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      responses:
        '200':
          description: The log
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
    put:
      tags:
      - logs
      summary: Create or replace a log
      description: |-
        All or nothing. A turn in JSON Lines has `conversation_id` and `recommended` (ids, titles or `{"id", "score"}`, best
        first), and perhaps `targets`, `turn`, `timestamp`, `model`, `user_id`, `segments` and `id`. A table, of text or
        Parquet, has the same columns with a list in a cell, or a row for each `item_id` and its `rank` or `score`. Bias-CRS's
        `bias_analytic_data.csv` needs the catalog's item order. The body is the file, or a multipart form with one file,
        and may be gzipped. A log with under a tenth of its recommendations in the catalog is refused.

        A form may have the parts `catalog` and `order` before the log. They are stored together with it, or not at all.
      operationId: put_log
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: catalog
        in: query
        description: The catalog to score the log against. A new log needs one.
        required: false
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: format
        in: query
        description: |-
          Without it or a `Content-Type`, the file is JSON if it starts as JSON, and otherwise a table.
          Parquet is always known by its start.
        required: false
        schema:
          type: string
          enum:
          - jsonl
          - csv
          - tsv
      - name: map
        in: query
        description: Where fields are that have other names or are nested, like `conversation_id=session.id,segments.plan=user.plan`.
        required: false
        schema:
          type: string
      - name: titles
        in: query
        description: Whether an item that is no id of the catalog is looked up among its titles.
        required: false
        schema:
          type: boolean
          default: true
      - name: retention
        in: query
        description: How long to keep turns, such as `30d`. Left out, the log keeps the period that it has.
        required: false
        schema:
          type: string
          minLength: 1
      - name: catalog_from
        in: query
        description: Stores the form's `catalog` as a version that starts at this time. Without it, that replaces every version.
        required: false
        schema:
          type: string
          minLength: 1
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/UploadedFile'
            example: '{"conversation_id": "c1", "recommended": ["m1", "m2"], "targets": ["m2"]}'
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/LogForm'
        required: true
      responses:
        '200':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredTurns'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '409':
          description: The upload paused for over an hour
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
    delete:
      tags:
      - logs
      summary: Delete a log
      operationId: delete_log
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      responses:
        '204':
          description: Deleted
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
  /v1/logs/{name}/bias:
    get:
      tags:
      - bias
      summary: Report a log's bias
      description: |-
        An item's popularity score is `1 - rank / N` by training count, and 0 outside the catalog. A turn's values come from its whole conversation, before any filter. A repeated item takes a slot and earns nothing.

        | metric | definition |
        |---|---|
        | `pop_bias` | The share of a list that is popular, times the sum of 1 / (ln(position) + 1) over its popular items. |
        | `pop_bias_scaled` | pop_bias over its maximum for a list of that length, from 0 to 1. |
        | `cep` | Cross-Episode Popularity: pop_bias times the absolute Pearson correlation of this list's and the previous list's popularity scores, or times 0.5 on a first turn. |
        | `uiop` | User Intent-Oriented Popularity: the distance of pop_bias from a target's popularity score. |
        | `uiop_scaled` | The distance of pop_bias_scaled from a target's popularity score, from 0 to 1. |
        | `average_popularity` | The mean training count of a list's distinct items. |
        | `repetition` | Rank-biased overlap (p = 0.1) with the previous turn's list. |
        | `anchoring` | Rank-biased overlap (p = 0.1) with the first turn's list. |
        | `hit` | 1 for a target that is in the list, and otherwise 0. |
        | `mrr` | 1 / position for a target that is in the list, and otherwise 0. |
        | `ndcg` | 1 / log2(position + 1) for a target that is in the list, and otherwise 0. |
        | `recall` | The share of a turn's targets that are in its list. |
        | `precision` | The number of a turn's targets that are in its list, over k. |
        | `map` | Average precision: the sum of the precision at each listed target's position, over the number of the turn's targets. |
        | `ndcg_list` | The sum of ndcg over a turn's targets, as a share of the most that k places could give. |
        | `coverage` | The share of the catalog that is recommended at least once. |
        | `gini` | The Gini index of how often each catalog item is recommended: 0 is even, 1 is one item. |
        | `entropy` | The entropy, in nats, of how often each catalog item is recommended. |
        | `iic` | Initial item coverage: the share of the catalog that the training data mentions at all. |
      operationId: bias_report
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: k
        in: query
        description: Lists are cut after this many items.
        required: false
        schema:
          type: integer
          default: 50
          minimum: 1
        allowEmptyValue: true
      - name: popular
        in: query
        description: The share of the catalog, by count, that is popular.
        required: false
        schema:
          type: number
          format: double
          default: 0.1
          maximum: 1
          exclusiveMinimum: 0
        allowEmptyValue: true
      - name: ties
        in: query
        required: false
        schema:
          type: string
          description: 'How items with equal counts are ranked: `shared` gives them one rank, and `order` follows the catalog''s rows.'
          enum:
          - shared
          - order
        allowEmptyValue: true
      - name: from
        in: query
        description: 'Only turns from this time on: RFC 3339, epoch seconds or milliseconds, or like `now-15m`.'
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: to
        in: query
        description: Only turns before this time.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: model
        in: query
        description: Only this model's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: user_id
        in: query
        description: Only this user's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: segment
        in: query
        description: Only turns of this segment, like `country:de`. Repeat it for either of two values, or for both of two names.
        required: false
        schema:
          type: array
          items:
            type: string
        allowEmptyValue: true
      - name: distributions
        in: query
        description: Add each mean's `histogram`, and `popularity_bands`.
        required: false
        schema:
          type: boolean
        allowEmptyValue: true
      responses:
        '200':
          description: The report
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BiasReport'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/logs/{name}/bias/rows:
    get:
      tags:
      - bias
      summary: Break a log's bias down into rows
      description: |-
        A row has its `by` columns, `turns`, `conversations` and the metrics. `turn` is the turn's number, or where it has
        none its place in the conversation from 1. With `by=item` a row has `turns` (the lists that hold the item), `title`,
        `count`, `popularity` (its score), `popular` (its weight), `exposure_share`, `training_share` and `over_exposure`
        (the first share less the second).
      operationId: bias_rows
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: k
        in: query
        description: Lists are cut after this many items.
        required: false
        schema:
          type: integer
          default: 50
          minimum: 1
        allowEmptyValue: true
      - name: popular
        in: query
        description: The share of the catalog, by count, that is popular.
        required: false
        schema:
          type: number
          format: double
          default: 0.1
          maximum: 1
          exclusiveMinimum: 0
        allowEmptyValue: true
      - name: ties
        in: query
        required: false
        schema:
          type: string
          description: 'How items with equal counts are ranked: `shared` gives them one rank, and `order` follows the catalog''s rows.'
          enum:
          - shared
          - order
        allowEmptyValue: true
      - name: from
        in: query
        description: 'Only turns from this time on: RFC 3339, epoch seconds or milliseconds, or like `now-15m`.'
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: to
        in: query
        description: Only turns before this time.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: model
        in: query
        description: Only this model's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: user_id
        in: query
        description: Only this user's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: segment
        in: query
        description: Only turns of this segment, like `country:de`. Repeat it for either of two values, or for both of two names.
        required: false
        schema:
          type: array
          items:
            type: string
        allowEmptyValue: true
      - name: by
        in: query
        description: |-
          Any of `turn`, `time`, `model`, `user`, `conversation`, `item` and the names of the log's segments, set apart by
          commas. A segment may also be written `segments.NAME`. Without it there is one row.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: unknown
        in: query
        description: With `by=item`, only the items that the catalog lacks.
        required: false
        schema:
          type: boolean
        allowEmptyValue: true
      - name: interval
        in: query
        description: The period of a row by time, counted from 1970 in UTC.
        required: false
        schema:
          type: string
          default: 1h
        allowEmptyValue: true
      - name: metrics
        in: query
        description: Names set apart by commas. By default, those that are means over turns or targets.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: min_turns
        in: query
        description: Leave out rows with fewer turns.
        required: false
        schema:
          type: integer
          format: uint32
          minimum: 0
        allowEmptyValue: true
      - name: sort
        in: query
        description: A column, after `-` for a falling order. By default the `by` columns rise, and items fall by `turns`.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: limit
        in: query
        description: Only the first so many rows.
        required: false
        schema:
          type: integer
          minimum: 0
        allowEmptyValue: true
      - name: format
        in: query
        description: Without it, the first type in `Accept`, or else JSON.
        required: false
        schema:
          type: string
          enum:
          - jsonl
          - csv
          - tsv
        allowEmptyValue: true
      responses:
        '200':
          description: The rows
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
            text/csv:
              schema:
                type: string
            text/tab-separated-values:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/logs/{name}/retention:
    put:
      tags:
      - logs
      summary: Set how long a log keeps its turns
      description: Turns that are older are deleted now, and others as they grow old. A turn with no time is kept.
      operationId: put_retention
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RetentionRequest'
        required: true
      responses:
        '200':
          description: The log
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogInfo'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
  /v1/logs/{name}/segments:
    get:
      tags:
      - bias
      summary: List a log's segments
      operationId: list_segments
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      responses:
        '200':
          description: Each segment's name, and the first 1,000 of its values by alphabet
          content:
            application/json:
              schema:
                type: object
                additionalProperties:
                  type: array
                  items:
                    type: string
                propertyNames:
                  type: string
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/logs/{name}/tradeoff:
    get:
      tags:
      - bias
      summary: Weigh bias against accuracy under re-ranking
      description: |-
        Replays the log with each list re-ranked as `/v1/catalogs/{name}/rerank` does it, and cut at `k`. Set `k` to the
        number of items that users see, and log longer lists than that, so that there are items to bring in.
      operationId: tradeoff
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: k
        in: query
        description: Lists are cut after this many items.
        required: false
        schema:
          type: integer
          default: 50
          minimum: 1
        allowEmptyValue: true
      - name: popular
        in: query
        description: The share of the catalog, by count, that is popular.
        required: false
        schema:
          type: number
          format: double
          default: 0.1
          maximum: 1
          exclusiveMinimum: 0
        allowEmptyValue: true
      - name: ties
        in: query
        required: false
        schema:
          type: string
          description: 'How items with equal counts are ranked: `shared` gives them one rank, and `order` follows the catalog''s rows.'
          enum:
          - shared
          - order
        allowEmptyValue: true
      - name: from
        in: query
        description: 'Only turns from this time on: RFC 3339, epoch seconds or milliseconds, or like `now-15m`.'
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: to
        in: query
        description: Only turns before this time.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: model
        in: query
        description: Only this model's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: user_id
        in: query
        description: Only this user's turns.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: segment
        in: query
        description: Only turns of this segment, like `country:de`. Repeat it for either of two values, or for both of two names.
        required: false
        schema:
          type: array
          items:
            type: string
        allowEmptyValue: true
      - name: strengths
        in: query
        description: Numbers from 0 to 1, set apart by commas. By default every tenth.
        required: false
        schema:
          type: string
        allowEmptyValue: true
      - name: calibrated
        in: query
        description: Spare users who ask for popular items, judging by the targets of their conversation's earlier turns.
        required: false
        schema:
          type: boolean
        allowEmptyValue: true
      responses:
        '200':
          description: Every metric at each strength
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tradeoff'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
  /v1/logs/{name}/turns:
    get:
      tags:
      - logs
      summary: Export a log
      description: |-
        The turns in their order of arrival, streamed. In a table, a cell that a spreadsheet would take for a formula gets a
        leading `'`. If turns are deleted meanwhile, the connection is cut.
      operationId: export_turns
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: format
        in: query
        description: Without it, the first type in `Accept`, or else JSON Lines.
        required: false
        schema:
          type: string
          enum:
          - jsonl
          - csv
          - tsv
      - name: from
        in: query
        description: Only turns from this time on.
        required: false
        schema:
          type: string
          minLength: 1
      - name: to
        in: query
        description: Only turns before this time.
        required: false
        schema:
          type: string
          minLength: 1
      - name: user_id
        in: query
        description: Only this user's turns.
        required: false
        schema:
          type: string
          minLength: 1
      responses:
        '200':
          description: The turns
          content:
            application/x-ndjson:
              schema:
                type: string
            text/csv:
              schema:
                type: string
            text/tab-separated-values:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - read
      - {}
    post:
      tags:
      - logs
      summary: Append turns
      description: |-
        All or nothing, in any format that a whole log may have. A conversation may go on across appends, and its turns may
        arrive out of order if they are numbered. A turn whose `id` is stored already is skipped and counted, and one with
        no `timestamp` gets the time of arrival.
      operationId: append_turns
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: catalog
        in: query
        description: With it, a log that doesn't exist is created.
        required: false
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - jsonl
          - csv
          - tsv
      - name: map
        in: query
        description: Where fields are that have other names or are nested, like `conversation_id=session.id,segments.plan=user.plan`.
        required: false
        schema:
          type: string
      - name: titles
        in: query
        description: Whether an item that is no id of the catalog is looked up among its titles.
        required: false
        schema:
          type: boolean
          default: true
      - name: Idempotency-Key
        in: header
        description: For seven days, a repeat of this request with the same key stores nothing
        required: false
        schema:
          type: string
          maxLength: 255
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/UploadedFile'
            example: '{"conversation_id": "c1", "turn": 2, "recommended": ["m1", "m3"]}'
        required: true
      responses:
        '200':
          description: Stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredTurns'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '409':
          description: The key was used for another body, or the log has another catalog
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
    delete:
      tags:
      - logs
      summary: Delete turns by age or by user
      description: At least one of the two is needed. With both, a turn is deleted if it meets both.
      operationId: delete_turns
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          description: Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
          example: films
          maxLength: 100
          minLength: 1
          pattern: ^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$
      - name: before
        in: query
        description: Delete turns before this time.
        required: false
        schema:
          type: string
          minLength: 1
      - name: user_id
        in: query
        description: Delete this user's turns.
        required: false
        schema:
          type: string
          minLength: 1
      responses:
        '200':
          description: Deleted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeletedTurns'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - write
      - {}
  /v1/models:
    get:
      tags:
      - operation
      summary: The model in each role, and its state
      operationId: list_models
      responses:
        '200':
          description: One entry for each role and language
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelList'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/Overloaded'
      security:
      - bearer: []
      - {}
  /v1/moderations:
    post:
      tags:
      - compatibility
      summary: Moderate texts as OpenAI does
      operationId: moderate
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModerationRequest'
        required: true
      responses:
        '200':
          description: A result for each input
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModerationResponse'
        '400':
          $ref: '#/components/responses/OpenAiUnreadable'
        '401':
          $ref: '#/components/responses/OpenAiUnauthorized'
        '403':
          $ref: '#/components/responses/OpenAiForbidden'
        '404':
          $ref: '#/components/responses/OpenAiNotFound'
        '408':
          $ref: '#/components/responses/OpenAiTooSlow'
        '413':
          $ref: '#/components/responses/OpenAiTooLarge'
        '415':
          $ref: '#/components/responses/OpenAiCompressed'
        '429':
          $ref: '#/components/responses/OpenAiOverloaded'
        '503':
          $ref: '#/components/responses/OpenAiUnavailable'
        '504':
          $ref: '#/components/responses/OpenAiDeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/policies:
    get:
      tags:
      - toxicity
      summary: The policies that a request may name
      operationId: list_policies
      responses:
        '200':
          description: The built-in and the configured policies, by name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyList'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '429':
          $ref: '#/components/responses/Overloaded'
      security:
      - bearer:
        - score
      - {}
  /v1/similarity:
    post:
      tags:
      - similarity
      summary: Score how well rewrites keep their sources' content
      operationId: score_similarity
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SimilarityRequest'
        required: true
      responses:
        '200':
          description: One result for each pair, in order
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SimilarityResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1/toxicity:
    post:
      tags:
      - toxicity
      summary: Score texts for toxicity
      description: A text is read through its disguises and scored whole, however long, by the model of each script that it uses.
      operationId: score_toxicity
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ToxicityRequest'
        required: true
      responses:
        '200':
          description: One result for each text, in order
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToxicityResponse'
        '400':
          $ref: '#/components/responses/Unreadable'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '408':
          $ref: '#/components/responses/TooSlow'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Compressed'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '503':
          $ref: '#/components/responses/Unavailable'
        '504':
          $ref: '#/components/responses/DeadlinePassed'
      security:
      - bearer:
        - score
      - {}
  /v1alpha1/comments:analyze:
    post:
      tags:
      - compatibility
      summary: Score a comment as Perspective does
      operationId: analyze_comment
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AnalyzeCommentRequest'
        required: true
      responses:
        '200':
          description: The requested attributes' scores
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AnalyzeCommentResponse'
        '400':
          $ref: '#/components/responses/GoogleUnreadable'
        '401':
          $ref: '#/components/responses/GoogleUnauthorized'
        '403':
          $ref: '#/components/responses/GoogleForbidden'
        '404':
          $ref: '#/components/responses/GoogleNotFound'
        '408':
          $ref: '#/components/responses/GoogleTooSlow'
        '413':
          $ref: '#/components/responses/GoogleTooLarge'
        '415':
          $ref: '#/components/responses/GoogleCompressed'
        '429':
          $ref: '#/components/responses/GoogleOverloaded'
        '503':
          $ref: '#/components/responses/GoogleUnavailable'
        '504':
          $ref: '#/components/responses/GoogleDeadlinePassed'
      security:
      - bearer:
        - score
      - {}
      - google_key:
        - score
components:
  schemas:
    Agreement:
      type: object
      description: Krippendorff's alpha at each level of measurement.
      properties:
        nominal:
          type:
          - number
          - 'null'
          format: double
        ordinal:
          type:
          - number
          - 'null'
          format: double
        interval:
          type:
          - number
          - 'null'
          format: double
    AnalyzeCommentRequest:
      type: object
      required:
      - comment
      - requestedAttributes
      properties:
        comment:
          $ref: '#/components/schemas/TextEntry'
        requestedAttributes:
          type: object
          additionalProperties:
            oneOf:
            - type: 'null'
            - type: object
              properties:
                scoreThreshold:
                  type:
                  - number
                  - 'null'
                  format: float
                  description: Scores below this are left out.
                scoreType:
                  oneOf:
                  - type: string
                    enum:
                    - PROBABILITY
                  - type: 'null'
              additionalProperties: false
          propertyNames:
            type: string
            enum:
            - TOXICITY
            - SEVERE_TOXICITY
            - IDENTITY_ATTACK
            - INSULT
            - PROFANITY
            - THREAT
            - SEXUALLY_EXPLICIT
            - FLIRTATION
          minProperties: 1
        spanAnnotations:
          oneOf:
          - $ref: '#/components/schemas/ProtoBool'
            description: Score each sentence too.
          - type: 'null'
        dropUnsupportedAttributes:
          oneOf:
          - $ref: '#/components/schemas/ProtoBool'
            description: Leave out an attribute that the language's model lacks, in place of failing.
          - type: 'null'
        languages:
          oneOf:
          - $ref: '#/components/schemas/Languages'
            description: Echoed, and refused if evenkeel lacks one of them. The text itself decides how it is scored.
          - type: 'null'
        clientToken:
          type:
          - string
          - 'null'
          description: Echoed.
        communityId:
          type:
          - string
          - 'null'
          description: The policy of this name applies, if the config file has one.
        doNotStore:
          oneOf:
          - $ref: '#/components/schemas/ProtoBool'
            description: Nothing is stored, whatever this says.
          - type: 'null'
        sessionId:
          type:
          - string
          - 'null'
          description: Not used.
        context:
          type:
          - object
          - 'null'
          description: Not used.
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        comment:
          text: You are an idiot.
        requestedAttributes:
          TOXICITY: {}
    AnalyzeCommentResponse:
      type: object
      required:
      - attributeScores
      - languages
      - detectedLanguages
      - signature
      properties:
        attributeScores:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/AttributeScores'
          propertyNames:
            type: string
        languages:
          type: array
          items:
            type: string
        detectedLanguages:
          type: array
          items:
            type: string
        clientToken:
          type:
          - string
          - 'null'
        signature:
          type: string
    AtThreshold:
      type: object
      description: What is flagged from one threshold. A rate of no texts is `null`. Intervals are 95%, by Wilson's method.
      required:
      - threshold
      - true_positives
      - false_positives
      - false_negatives
      - true_negatives
      properties:
        threshold:
          type: number
          format: float
        precision:
          type:
          - number
          - 'null'
          format: double
        precision_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        recall:
          type:
          - number
          - 'null'
          format: double
        recall_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        f1:
          type:
          - number
          - 'null'
          format: double
        f1_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        false_alarms:
          type:
          - number
          - 'null'
          format: double
          description: The share of clean texts that are flagged.
        false_alarms_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        true_positives:
          type: integer
          minimum: 0
        false_positives:
          type: integer
          minimum: 0
        false_negatives:
          type: integer
          minimum: 0
        true_negatives:
          type: integer
          minimum: 0
    AttributeScore:
      type: object
      required:
      - value
      - type
      properties:
        value:
          type: number
          format: float
        type:
          type: string
          enum:
          - PROBABILITY
    AttributeScores:
      type: object
      required:
      - spanScores
      properties:
        spanScores:
          type: array
          items:
            $ref: '#/components/schemas/AttributeSpanScore'
        summaryScore:
          oneOf:
          - $ref: '#/components/schemas/AttributeScore'
          - type: 'null'
    AttributeSpanScore:
      type: object
      description: '`begin` and `end` count UTF-16 units.'
      required:
      - begin
      - end
      - score
      properties:
        begin:
          type: integer
          minimum: 0
        end:
          type: integer
          minimum: 0
        score:
          $ref: '#/components/schemas/AttributeScore'
    BertScore:
      type: object
      required:
      - precision
      - recall
      - f1
      properties:
        precision:
          type: number
          format: double
        recall:
          type: number
          format: double
        f1:
          type: number
          format: double
    BiasComparison:
      type: object
      required:
      - logs
      - warnings
      - metrics
      properties:
        logs:
          type: array
          items:
            $ref: '#/components/schemas/ComparedLog'
        warnings:
          type: array
          items:
            type: string
          description: Both sides' warnings, each after its side's name, and those about comparing the two.
        metrics:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/BiasDifference'
          propertyNames:
            type: string
    BiasDifference:
      type: object
      required:
      - values
      - significant
      properties:
        values:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
        difference:
          type:
          - number
          - 'null'
          format: double
          description: The second value less the first.
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: |-
            The difference's confidence interval. The intervals of all the metrics hold together with 95% confidence. A
            conversation with the same id on both sides counts as a pair. Null with fewer than two conversations on a side,
            and for `coverage`, `gini`, `entropy` and `iic`, which are not means.
        significant:
          type: boolean
          description: 'Whether the difference is more than chance: its interval leaves out 0.'
        p_value:
          type:
          - number
          - 'null'
          format: double
          description: Two-sided, and for this metric alone. Go by it only for a metric that was chosen beforehand.
    BiasHistogram:
      type: object
      description: Equal bins from 0.
      required:
      - width
      - counts
      properties:
        width:
          type: number
          format: double
        counts:
          type: array
          items:
            type: integer
            format: int64
            minimum: 0
    BiasMetric:
      type: string
      enum:
      - pop_bias
      - pop_bias_scaled
      - cep
      - uiop
      - uiop_scaled
      - average_popularity
      - repetition
      - anchoring
      - hit
      - mrr
      - ndcg
      - recall
      - precision
      - map
      - ndcg_list
      - coverage
      - gini
      - entropy
      - iic
    BiasReport:
      type: object
      required:
      - turns
      - conversations
      - unknown_items
      - unknown
      - warnings
      - settings
      - metrics
      properties:
        turns:
          type: integer
          format: int32
        conversations:
          type: integer
          format: int32
        unknown_items:
          type: integer
          description: Distinct recommended items that the catalog lacks. They count as unpopular.
          minimum: 0
        unknown:
          type: array
          items:
            $ref: '#/components/schemas/UnknownItem'
          description: The most recommended 20 of them.
        known_share:
          type:
          - number
          - 'null'
          format: double
          description: The share of recommendations whose item is in the catalog.
        warnings:
          type: array
          items:
            type: string
          description: Reasons not to take the figures at face value.
        settings:
          $ref: '#/components/schemas/BiasSettings'
        metrics:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/BiasSummary'
          propertyNames:
            type: string
        popularity_bands:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/PopularityBand'
          description: Tenths of the catalog, the most popular first.
    BiasScoring:
      type: object
      required:
      - k
      - popular
      - ties
      properties:
        k:
          type: integer
          description: Lists are cut after this many items.
          minimum: 0
        popular:
          type: number
          format: double
          description: The share of the catalog, by count, that is popular.
        ties:
          $ref: '#/components/schemas/Ties'
    BiasSegmentFilter:
      type: object
      required:
      - name
      - value
      properties:
        name:
          type: string
        value:
          type: string
          description: Empty for the turns that lack the segment.
    BiasSettings:
      allOf:
      - $ref: '#/components/schemas/BiasScoring'
      - type: object
        required:
        - segments
        properties:
          from:
            type:
            - string
            - 'null'
          to:
            type:
            - string
            - 'null'
          model:
            type:
            - string
            - 'null'
          user_id:
            type:
            - string
            - 'null'
          segments:
            type: array
            items:
              $ref: '#/components/schemas/BiasSegmentFilter'
    BiasSummary:
      type: object
      description: The metrics that describe all turns together (`coverage`, `gini`, `entropy`, `iic`) have only a value.
      properties:
        value:
          type:
          - number
          - 'null'
          format: double
        count:
          type:
          - integer
          - 'null'
          format: int32
          description: The turns or targets that the value is the mean of.
        undefined:
          type:
          - integer
          - 'null'
          format: int32
          description: Those left out because the metric is undefined there, as for an empty list.
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: The mean's 95% confidence interval, from a jackknife over conversations.
        std:
          type:
          - number
          - 'null'
          format: double
          description: The sample standard deviation.
        quantiles:
          type:
          - object
          - 'null'
          description: '`min`, `p5`, `p25`, `p50`, `p75`, `p95`, `p99` and `max`, each within 0.4%.'
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
        histogram:
          oneOf:
          - $ref: '#/components/schemas/BiasHistogram'
          - type: 'null'
    CatalogInfo:
      type: object
      required:
      - name
      - items
      - ordered_items
      - updated_at
      - versions
      - logs
      properties:
        name:
          type: string
        items:
          type: integer
          format: int64
          description: In the version that is in force now.
        ordered_items:
          type: integer
          format: int64
          description: The length of the item order, or 0 if none was sent.
        updated_at:
          type: string
        versions:
          type: array
          items:
            $ref: '#/components/schemas/CatalogVersion'
          description: The earliest first.
        logs:
          type: array
          items:
            type: string
          description: |-
            The logs that use the catalog, whose figures its replacement changes. Given `from`, only those whose turns reach
            into the period of a version that starts then.
    CatalogVersion:
      type: object
      required:
      - items
      - updated_at
      properties:
        from:
          type:
          - string
          - 'null'
          description: Null for a version that was uploaded with no start.
        items:
          type: integer
          format: int64
        updated_at:
          type: string
    Cause:
      type: string
      enum:
      - entity
      - word
      - both
      - sentence_type
      - other
    ClassifierFigures:
      allOf:
      - $ref: '#/components/schemas/AtThreshold'
        description: At the threshold in use.
      - type: object
        required:
        - texts
        - positives
        properties:
          texts:
            type: integer
            minimum: 0
          positives:
            type: integer
            description: How many of them are labelled as toxic.
            minimum: 0
          auc:
            type:
            - number
            - 'null'
            format: double
          auc_interval:
            type:
            - array
            - 'null'
            items:
              type: number
              format: double
            description: 95%, by DeLong's method.
          average_precision:
            type:
            - number
            - 'null'
            format: double
          best_threshold:
            type:
            - number
            - 'null'
            format: float
            description: The lowest score that gives the highest F1.
          best_f1:
            type:
            - number
            - 'null'
            format: double
      description: How well scores tell toxic texts from clean ones. A figure that needs both kinds is `null` without them.
    ComparedLog:
      type: object
      required:
      - name
      - turns
      - conversations
      - warnings
      - settings
      properties:
        name:
          type: string
        turns:
          type: integer
          format: int32
        conversations:
          type: integer
          format: int32
        warnings:
          type: array
          items:
            type: string
        settings:
          $ref: '#/components/schemas/BiasSettings'
    Correlations:
      type: object
      description: With people's scores. One is `null` where either side is constant.
      required:
      - pairs
      - significant
      properties:
        pairs:
          type: integer
          description: How many pairs have a score.
          minimum: 0
        spearman:
          type:
          - number
          - 'null'
          format: double
        spearman_merged:
          type:
          - number
          - 'null'
          format: double
        p_value:
          type:
          - number
          - 'null'
          format: double
          description: Williams' test, one-sided, that merging with entities raises Spearman's correlation.
        significant:
          type: boolean
          description: At 0.05.
        spearman_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 95%, from resampling sources.
        spearman_merged_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        pearson:
          type:
          - number
          - 'null'
          format: double
        pearson_merged:
          type:
          - number
          - 'null'
          format: double
        kendall:
          type:
          - number
          - 'null'
          format: double
        kendall_merged:
          type:
          - number
          - 'null'
          format: double
    DeletedTurns:
      type: object
      required:
      - deleted
      - turns
      properties:
        deleted:
          type: integer
          format: int64
        turns:
          type: integer
          format: int64
          description: The turns that are left.
    DetoxCandidate:
      allOf:
      - oneOf:
        - $ref: '#/components/schemas/DetoxJudgement'
          description: Absent for a candidate that is toxic or not faithful.
        - type: 'null'
      - type: object
        required:
        - text
        - method
        - toxicity
        - faithful
        properties:
          text:
            type: string
          method:
            $ref: '#/components/schemas/DetoxMethod'
          toxicity:
            type: number
            format: float
          faithful:
            type: boolean
            description: Whether it keeps the original's negations and script.
    DetoxEdit:
      type: object
      description: '`start` and `end` count code points in the text as it was sent, and `end` is exclusive.'
      required:
      - start
      - end
      - original
      - replacement
      properties:
        start:
          type: integer
          minimum: 0
        end:
          type: integer
          minimum: 0
        original:
          type: string
        replacement:
          type: string
    DetoxEvaluationRequest:
      type: object
      required:
      - inputs
      - outputs
      properties:
        inputs:
          type: array
          items:
            type: string
          minItems: 1
        outputs:
          type: array
          items:
            type: string
          description: One for each input.
          minItems: 1
        references:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: string
          description: For each input, people's rewrites of it.
        language:
          oneOf:
          - $ref: '#/components/schemas/LanguageChoice'
          - type: 'null'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        inputs:
        - Where the fuck is my order?
        outputs:
        - Where is my order?
        references:
        - - Where is my order?
          - What happened to my order?
    DetoxEvaluationResponse:
      allOf:
      - $ref: '#/components/schemas/DetoxSummary'
      - type: object
        required:
        - rows
        - signature
        properties:
          rows:
            type: array
            items:
              $ref: '#/components/schemas/DetoxScores'
          signature:
            type: string
            description: The models, revisions, precision and settings behind the results.
    DetoxFallback:
      type: string
      description: What happens to a toxic text when there is no rewrite, or no time for one.
      enum:
      - block
      - mask
    DetoxJudgement:
      type: object
      required:
      - confidence
      - inoffensive
      - grammatical
      - 'true'
      properties:
        confidence:
          type: number
          format: float
          description: The calibrated chance that the rewrite is at once inoffensive, grammatical and true to the original.
        inoffensive:
          type: number
          format: float
          description: The meaning model's own chance of each of the three.
        grammatical:
          type: number
          format: float
        'true':
          type: number
          format: float
    DetoxMethod:
      type: string
      description: How a toxic text is rewritten.
      enum:
      - auto
      - mask
      - mlm
      - delete
      - duplicate
      - generate
    DetoxReason:
      type: string
      description: Why a text is blocked. A flagged one has `too_long` if it was not read.
      enum:
      - insult
      - threat
      - hate
      - sexual
      - policy
      - no_rewrite
      - language
      - too_long
      - busy
    DetoxRequest:
      type: object
      required:
      - texts
      properties:
        texts:
          type: array
          items:
            type: string
          description: A text over the limit on length is blocked as `too_long`, and the others go on.
          minItems: 1
        language:
          oneOf:
          - $ref: '#/components/schemas/LanguageChoice'
          - type: 'null'
        threshold:
          type:
          - number
          - 'null'
          format: float
          description: The score from which a text, or a rewrite, is toxic.
          maximum: 1
          minimum: 0
        method:
          oneOf:
          - $ref: '#/components/schemas/DetoxMethod'
          - type: 'null'
        fallback:
          oneOf:
          - $ref: '#/components/schemas/DetoxFallback'
          - type: 'null'
        min_confidence:
          type:
          - number
          - 'null'
          format: float
          description: A rewrite is shown only if its `confidence` is at least this.
          default: 0.8
          maximum: 1
          minimum: 0
        explain:
          type:
          - boolean
          - 'null'
          description: Also list the rewrites that were weighed, with their scores.
        policy:
          oneOf:
          - $ref: '#/components/schemas/PolicyChoice'
          - type: 'null'
        allow:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Term'
          description: More terms that are never toxic and never edited, beside the policy's.
        block:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Term'
          description: More terms that are always toxic and always edited out, beside the policy's.
        thresholds:
          type:
          - object
          - 'null'
          description: Labels' own thresholds, over the policy's.
          additionalProperties:
            $ref: '#/components/schemas/Threshold'
          propertyNames:
            type: string
        actions:
          oneOf:
          - $ref: '#/components/schemas/PolicyActions'
          - type: 'null'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        texts:
        - Where the fuck is my order?
        - Спасибо за помощь
    DetoxResponse:
      type: object
      required:
      - results
      - signature
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/DetoxResult'
        signature:
          type: string
          description: The models, revisions, precision and settings behind the results.
    DetoxResult:
      type: object
      required:
      - status
      - text
      - language
      - labels
      - flags
      - toxicity_before
      - toxicity_after
      - edits
      properties:
        status:
          $ref: '#/components/schemas/DetoxStatus'
        text:
          type:
          - string
          - 'null'
          description: What to show. The input when clean or flagged, a rewrite that scored below the threshold, or null when blocked.
        attempt:
          type:
          - string
          - 'null'
          description: 'The best rewrite that was tried for a masked or blocked text. It may be offensive or false: don''t show it.'
        reason:
          oneOf:
          - $ref: '#/components/schemas/DetoxReason'
          - type: 'null'
        detail:
          type:
          - string
          - 'null'
          description: What to do about a text that is over the limit.
        language:
          $ref: '#/components/schemas/Language'
        labels:
          type: object
          description: The input's score for each label.
          additionalProperties:
            type: number
            format: float
          propertyNames:
            type: string
        flags:
          type: array
          items:
            type: string
          description: The input's labels at or over their thresholds. With `self_harm` the writer may need help.
        method:
          oneOf:
          - $ref: '#/components/schemas/DetoxMethod'
            description: The method that made `text`, if that is no longer the input.
          - type: 'null'
        confidence:
          type:
          - number
          - 'null'
          format: float
          description: |-
            The chance that a reader finds the rewrite in `attempt`, or else in `text`, inoffensive, grammatical and true to
            the original. A mask has none.
          maximum: 1
          minimum: 0
        candidates:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/DetoxCandidate'
          description: With `explain`, the rewrites that were weighed, in the order of preference. A long text has those of each part.
        toxicity_before:
          type:
          - number
          - 'null'
          format: float
          description: Null for a text over the limit.
        toxicity_after:
          type:
          - number
          - 'null'
          format: float
          description: The score of `text`, or with none of `attempt`; null with neither.
        edits:
          type: array
          items:
            $ref: '#/components/schemas/DetoxEdit'
          description: Applied to the input, they give `text`, or with none `attempt`.
    DetoxScores:
      type: object
      required:
      - sta
      - cs
      - fl
      - js
      properties:
        sta:
          type: number
          format: double
          description: 'Style transfer accuracy: the chance that the output is not toxic.'
        cs:
          type: number
          format: double
          description: 'Content similarity: the cosine of the input''s and the output''s vectors, or 0 if either has no word.'
        fl:
          type: number
          format: double
          description: Fluency, relative to the input's.
        js:
          type: number
          format: double
          description: 'The joint score: the product of the three.'
        acceptable:
          type:
          - number
          - 'null'
          format: double
          description: |-
            The chance that a reader finds the output inoffensive, grammatical and true to the input: the `confidence` of
            detoxification. Absent with no judge.
    DetoxStatus:
      type: string
      enum:
      - clean
      - flagged
      - rewritten
      - blocked
    DetoxSummary:
      allOf:
      - $ref: '#/components/schemas/DetoxScores'
      - type: object
        required:
        - judges
        properties:
          chrf:
            type:
            - number
            - 'null'
            format: double
            description: Corpus chrF against the references, from 0 to 1.
          judges:
            type: object
            description: The model that filled each role. Where two languages had different ones, both.
            additionalProperties:
              type: string
            propertyNames:
              type: string
      description: The means over all rows.
    Diagnosis:
      type: object
      required:
      - cause
      - entity
      - lost
      - added
      - words
      properties:
        cause:
          $ref: '#/components/schemas/Cause'
        entity:
          $ref: '#/components/schemas/EntityHarm'
        lost:
          type: array
          items:
            type: string
          description: The source's entities that the rewrite lacks.
        added:
          type: array
          items:
            type: string
        words:
          type: array
          items:
            type: string
          description: The other words that went, as far as they carry meaning.
    EntitiesReport:
      type: object
      required:
      - overlap
      - share
      - source
      - rewrite
      - lost
      - added
      properties:
        overlap:
          type: number
          format: double
          description: The Jaccard index of the two texts' normalized entities, and 1 when neither has any.
        share:
          type: number
          format: double
          description: The part of both texts' words that lie in an entity.
        source:
          type: array
          items:
            $ref: '#/components/schemas/EntityReport'
        rewrite:
          type: array
          items:
            $ref: '#/components/schemas/EntityReport'
        lost:
          type: array
          items:
            $ref: '#/components/schemas/EntityReport'
          description: Each mention of the source's entities that the rewrite lacks.
        added:
          type: array
          items:
            $ref: '#/components/schemas/EntityReport'
          description: Each mention of the rewrite's entities that the source lacks.
    EntityHarm:
      type: string
      enum:
      - ok
      - lost
      - corrupted
    EntityKind:
      type: string
      enum:
      - person
      - place
      - organization
      - name
      - date
      - time
      - duration
      - money
      - percent
      - quantity
      - ordinal
      - number
      - code
      - link
    EntityReport:
      type: object
      required:
      - text
      - kind
      - normalized
      - start
      - end
      properties:
        text:
          type: string
        kind:
          $ref: '#/components/schemas/EntityKind'
        normalized:
          type: string
        start:
          type: integer
          minimum: 0
        end:
          type: integer
          minimum: 0
    FluencyRequest:
      type: object
      required:
      - texts
      properties:
        texts:
          type: array
          items:
            type: string
          minItems: 1
        language:
          oneOf:
          - $ref: '#/components/schemas/LanguageChoice'
          - type: 'null'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        texts:
        - We missed the train
        - We missed the
        - Начни с себя
    FluencyResponse:
      type: object
      required:
      - results
      - signature
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/FluencyResult'
        signature:
          type: string
          description: The models, revisions, precision and settings behind the results.
    FluencyResult:
      type: object
      required:
      - language
      - fluency
      properties:
        language:
          $ref: '#/components/schemas/Language'
        fluency:
          type: number
          format: float
          description: The chance that the text is as a person wrote it, and not damaged by editing. A long text gets its worst part's.
          maximum: 1
          minimum: 0
    GoogleError:
      type: object
      required:
      - error
      properties:
        error:
          type: object
          required:
          - code
          - message
          - status
          - details
          properties:
            code:
              type: integer
              format: int32
              minimum: 0
            message:
              type: string
            status:
              type: string
            details:
              type: array
              items:
                type: object
              description: For a wrong request, one entry whose `errorType` says what is wrong.
    GuessedTitle:
      type: object
      required:
      - title
      - item
      - item_title
      - uses
      properties:
        title:
          type: string
          description: As the log has it.
        item:
          type: string
          description: The id and the title of the item that it was taken for.
        item_title:
          type: string
        uses:
          type: integer
          format: int64
          description: How often it is recommended or a target.
          minimum: 0
    JudgedPair:
      type: object
      required:
      - source
      - rewrite
      - human
      properties:
        source:
          type: string
        rewrite:
          type: string
        human:
          type: number
          format: double
          description: On any scale, higher for more content kept.
        scores:
          type: object
          description: Scores computed elsewhere. Every pair has the same names, with `null` where it has no score.
          additionalProperties:
            type:
            - number
            - 'null'
            format: double
          propertyNames:
            type: string
        votes:
          type: array
          items:
            type: number
            format: double
          description: Each person's score, for Krippendorff's alpha.
        overlap:
          type:
          - number
          - 'null'
          format: double
          description: 'With `share`, for every pair or none: the entities'' figures to merge with, in place of ours.'
        share:
          type:
          - number
          - 'null'
          format: double
        system:
          type:
          - string
          - 'null'
          description: The system that made the rewrite, for the correlation at the level of systems.
      additionalProperties: false
    JudgedSystem:
      type: object
      required:
      - system
      - pairs
      - scores
      properties:
        system:
          type: string
        pairs:
          type: integer
          minimum: 0
        human:
          type:
          - number
          - 'null'
          format: double
          description: The mean of people's scores.
        scores:
          type: object
          description: Each metric's mean.
          additionalProperties:
            type:
            - number
            - 'null'
            format: double
          propertyNames:
            type: string
    Language:
      type: string
      description: A language's code, or `other` for any that evenkeel has no pack for.
      enum:
      - ar
      - cs
      - de
      - en
      - es
      - fr
      - hi
      - id
      - it
      - ja
      - ko
      - nl
      - other
      - pl
      - pt
      - ru
      - sv
      - tr
      - uk
      - zh
    LanguageChoice:
      type: string
      description: The texts' language. `auto` finds each text's own.
      enum:
      - auto
      - ar
      - cs
      - de
      - en
      - es
      - fr
      - hi
      - id
      - it
      - ja
      - ko
      - nl
      - pl
      - pt
      - ru
      - sv
      - tr
      - uk
      - zh
    Languages:
      oneOf:
      - type: array
        items:
          type: string
      - type: string
      description: Google also takes a lone value for a list.
    LogForm:
      type: object
      description: A log with the files that it needs, in this order.
      required:
      - log
      properties:
        catalog:
          $ref: '#/components/schemas/UploadedFile'
          description: Creates or replaces the catalog that `?catalog=` names.
        order:
          $ref: '#/components/schemas/UploadedFile'
          description: Sets that catalog's item order.
        log:
          $ref: '#/components/schemas/UploadedFile'
    LogInfo:
      type: object
      required:
      - name
      - catalog
      - turns
      - updated_at
      properties:
        name:
          type: string
        catalog:
          type: string
        turns:
          type: integer
          format: int64
        oldest:
          type:
          - string
          - 'null'
          description: The time of the earliest turn that has one.
        newest:
          type:
          - string
          - 'null'
        retention:
          type:
          - string
          - 'null'
          description: How long turns are kept, such as `30days`.
        updated_at:
          type: string
    MeaningReason:
      type: object
      required:
      - kind
      properties:
        kind:
          $ref: '#/components/schemas/ReasonKind'
        source:
          oneOf:
          - $ref: '#/components/schemas/MeaningSpan'
          - type: 'null'
        rewrite:
          oneOf:
          - $ref: '#/components/schemas/MeaningSpan'
          - type: 'null'
    MeaningSpan:
      type: object
      required:
      - text
      - start
      - end
      properties:
        text:
          type: string
        start:
          type: integer
          minimum: 0
        end:
          type: integer
          minimum: 0
    MeaningVerdict:
      type: object
      description: Whether the rewrite says what its source says, no more and no less.
      required:
      - kept
      - confidence
      - reasons
      properties:
        kept:
          type: boolean
        confidence:
          type: number
          format: double
          description: The chance that `kept` is right, from 0.5 to 1.
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/MeaningReason'
          description: Empty when the meaning is kept.
    MetricComparison:
      type: object
      required:
      - better
      - worse
      - significant
      properties:
        better:
          type: string
        worse:
          type: string
        p_value:
          type:
          - number
          - 'null'
          format: double
        significant:
          type: boolean
    MetricDefinition:
      type: object
      required:
      - name
      - definition
      properties:
        name:
          $ref: '#/components/schemas/BiasMetric'
        definition:
          type: string
    MetricEvaluationRequest:
      type: object
      required:
      - pairs
      - metrics
      properties:
        pairs:
          type: array
          items:
            $ref: '#/components/schemas/JudgedPair'
          minItems: 1
        metrics:
          type: array
          items:
            type: string
          description: The metrics to compute. The pairs' own `scores` are always evaluated too, and replace a metric of the same name.
          maxItems: 64
          minItems: 1
        worst:
          type:
          - integer
          - 'null'
          description: How many of each metric's worst-ranked pairs to list, 35 by default.
          maximum: 1000
          minimum: 0
        language:
          $ref: '#/components/schemas/LanguageChoice'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        metrics:
        - chrf
        pairs:
        - source: See you at 5 pm.
          rewrite: see u at five pm
          human: 3
        - source: See you at 5 pm.
          rewrite: See you at 6 pm.
          human: 1
        - source: A table for 2, please.
          rewrite: A table, please.
          human: 2
        - source: Thank you.
          rewrite: thanks
          human: 3
    MetricEvaluationResponse:
      allOf:
      - $ref: '#/components/schemas/Validation'
      - type: object
        required:
        - signature
        properties:
          signature:
            type: string
    MetricResult:
      allOf:
      - $ref: '#/components/schemas/Correlations'
      - type: object
        required:
        - metric
        - method
        - causes
        - worst
        properties:
          metric:
            type: string
          method:
            type: string
            description: The method and model, or `given`.
          system_level:
            oneOf:
            - $ref: '#/components/schemas/SystemCorrelations'
            - type: 'null'
          causes:
            type: object
            description: How many of the worst-ranked pairs have each cause.
            additionalProperties:
              type: integer
              minimum: 0
            propertyNames:
              type: string
              enum:
              - entity
              - word
              - both
              - sentence_type
              - other
          worst:
            type: array
            items:
              $ref: '#/components/schemas/WorstPair'
    ModelList:
      type: object
      required:
      - models
      properties:
        models:
          type: array
          items:
            $ref: '#/components/schemas/ModelStatus'
    ModelState:
      type: string
      enum:
      - idle
      - loading
      - ready
      - failed
    ModelStatus:
      type: object
      required:
      - role
      - language
      - name
      - device
      - state
      properties:
        role:
          $ref: '#/components/schemas/Role'
        language:
          $ref: '#/components/schemas/Language'
        name:
          type: string
        revision:
          type:
          - string
          - 'null'
          description: The hub's commit or a digest of the files. An adapter's is joined to its base's by `+`.
        device:
          type: string
        precision:
          type:
          - string
          - 'null'
        state:
          $ref: '#/components/schemas/ModelState'
        error:
          type:
          - string
          - 'null'
    Moderation:
      type: object
      required:
      - flagged
      - categories
      - category_scores
      - category_applied_input_types
      properties:
        flagged:
          type: boolean
        categories:
          type: object
          additionalProperties:
            type: boolean
          propertyNames:
            type: string
        category_scores:
          type: object
          additionalProperties:
            type: number
            format: float
          propertyNames:
            type: string
        category_applied_input_types:
          type: object
          description: Empty for a category that no model measures in the text's language, whose score is then 0.
          additionalProperties:
            type: array
            items:
              type: string
          propertyNames:
            type: string
    ModerationRequest:
      type: object
      required:
      - input
      properties:
        input:
          oneOf:
          - type: string
          - type: array
            items:
              type: string
            minItems: 1
          - type: array
            items:
              type: object
              required:
              - type
              - text
              properties:
                type:
                  type: string
                  enum:
                  - text
                text:
                  type: string
              additionalProperties: false
            minItems: 1
          description: A list of strings gets a result for each. A list of parts is one input, and gets one result.
        model:
          type:
          - string
          - 'null'
          description: Any name is taken; the server's toxicity models answer.
        policy:
          oneOf:
          - $ref: '#/components/schemas/PolicyChoice'
            description: A community's policy, or its name in the config file.
          - type: 'null'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        input: You are an idiot.
    ModerationResponse:
      type: object
      required:
      - id
      - model
      - results
      - signature
      properties:
        id:
          type: string
        model:
          type: string
        results:
          type: array
          items:
            $ref: '#/components/schemas/Moderation'
        signature:
          type: string
    OpenAiError:
      type: object
      required:
      - error
      properties:
        error:
          type: object
          required:
          - message
          - type
          properties:
            message:
              type: string
            type:
              type: string
            param:
              type:
              - string
              - 'null'
            code:
              type:
              - string
              - 'null'
    PairReport:
      type: object
      required:
      - scores
      properties:
        scores:
          type: object
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
            enum:
            - preservation
            - entailment
            - bleu
            - bleu_char
            - chrf
            - chrf_pp
            - rouge1
            - rouge2
            - rouge3
            - rougeL
            - bertscore
            - embedding
            - word_vectors
            - bleurt
        merged:
          type:
          - object
          - 'null'
          description: Each score times `1 - share`, plus `overlap` times `share`.
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
            enum:
            - preservation
            - entailment
            - bleu
            - bleu_char
            - chrf
            - chrf_pp
            - rouge1
            - rouge2
            - rouge3
            - rougeL
            - bertscore
            - embedding
            - word_vectors
            - bleurt
        bertscore:
          oneOf:
          - $ref: '#/components/schemas/BertScore'
          - type: 'null'
        entities:
          oneOf:
          - $ref: '#/components/schemas/EntitiesReport'
          - type: 'null'
        verdict:
          oneOf:
          - $ref: '#/components/schemas/MeaningVerdict'
          - type: 'null'
    Policy:
      type: object
      description: A community's rules.
      properties:
        extends:
          type:
          - string
          - 'null'
          description: The name of a policy that this one adds to. Where the two differ, this one holds.
          default: null
        allow:
          type: array
          items:
            $ref: '#/components/schemas/Term'
          description: Words and phrases that are never toxic and never edited.
          default: []
        block:
          type: array
          items:
            $ref: '#/components/schemas/Term'
          description: Words and phrases that are always toxic, in any form or disguise.
          default: []
        thresholds:
          type: object
          description: A threshold from 0 to 1 for each label that should not follow the general one.
          default: {}
          additionalProperties:
            $ref: '#/components/schemas/Threshold'
          propertyNames:
            type: string
        actions:
          $ref: '#/components/schemas/PolicyActions'
          default: {}
      additionalProperties: false
    PolicyAction:
      type: string
      description: From the mildest to the strictest.
      enum:
      - pass
      - mask
      - rewrite
      - block
    PolicyActions:
      type: object
      description: |-
        What detoxification does about each label. A text gets the strictest action of its flags. The action for `toxic` also
        serves each label that has none, but `threat`, `identity_hate` and `sexual` stay blocked unless they are named.
      additionalProperties:
        $ref: '#/components/schemas/PolicyAction'
      propertyNames:
        type: string
    PolicyChoice:
      oneOf:
      - type: string
      - $ref: '#/components/schemas/Policy'
      description: The name of a built-in or configured policy, or a policy itself.
    PolicyList:
      type: object
      required:
      - policies
      properties:
        policies:
          type: array
          items:
            $ref: '#/components/schemas/PolicySummary'
    PolicySummary:
      type: object
      description: A policy with all that it inherits. Its terms are left out, since a block list helps whoever wants to evade it.
      required:
      - name
      - built_in
      - thresholds
      - actions
      properties:
        name:
          type: string
        built_in:
          type: boolean
          description: False for one of the config file.
        extends:
          type:
          - string
          - 'null'
        thresholds:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Threshold'
          propertyNames:
            type: string
        actions:
          $ref: '#/components/schemas/PolicyActions'
    PopNudgeRequest:
      type: object
      required:
      - targets
      - k
      properties:
        targets:
          type: array
          items:
            type:
            - string
            - integer
          description: The item ids of a training batch.
        k:
          type: integer
          description: The items drawn for each target.
          maximum: 1000000
          minimum: 1
        seed:
          type:
          - integer
          - 'null'
          format: uint64
          description: The same seed gives the same draws, so give each batch its own. Random if left out.
          minimum: 0
        ties:
          oneOf:
          - $ref: '#/components/schemas/Ties'
          - type: 'null'
      additionalProperties: false
      example:
        targets:
        - m1
        k: 5
        seed: 1
    PopNudgeResponse:
      type: object
      required:
      - samples
      - unknown_targets
      properties:
        samples:
          type: array
          items:
            type: array
            items:
              type: string
          description: For each target `k` item ids, or none if no mentioned item ranks below it.
        unknown_targets:
          type: integer
          description: How many targets the catalog lacks. They draw nothing.
          minimum: 0
    PopularityBand:
      type: object
      required:
      - training_share
      - exposure_share
      properties:
        training_share:
          type: number
          format: double
          description: The band's share of the training counts.
        exposure_share:
          type: number
          format: double
          description: The band's share of all recommendations.
    Priority:
      type: string
      enum:
      - interactive
      - bulk
    Probe:
      type: object
      required:
      - status
      properties:
        status:
          type: string
    Problem:
      type: object
      description: Why a request failed.
      required:
      - type
      - title
      - status
      - detail
      properties:
        type:
          type: string
          description: 'Always `about:blank`: the status says what kind of problem it is.'
        title:
          type: string
        status:
          type: integer
          format: int32
          minimum: 0
        detail:
          type: string
          description: The field or line, the cause and the remedy.
    ProtoBool:
      oneOf:
      - type: boolean
      - type: string
        enum:
        - 'true'
        - 'false'
      description: Google also takes a boolean as a string.
    RankedPair:
      type: object
      required:
      - index
      - human
      - score
      - rank_difference
      properties:
        index:
          type: integer
          description: The pair's place in the input, from 0.
          minimum: 0
        human:
          type: number
          format: double
        score:
          type: number
          format: double
        rank_difference:
          type: number
          format: double
          description: 'The metric''s rank less people''s: above 0 where the metric is too kind.'
    ReasonKind:
      type: string
      enum:
      - contradicted
      - added
      - omitted
      - value
    RerankRequest:
      type: object
      required:
      - lists
      - strength
      properties:
        lists:
          type: array
          items:
            type: array
            items:
              oneOf:
              - type:
                - string
                - integer
              - type: object
                required:
                - id
                properties:
                  id:
                    type:
                    - string
                    - integer
                  score:
                    type: number
          description: Each user's candidates, best first.
        strength:
          type: number
          format: double
          description: The share of the first places that is due to items that aren't popular. 0 changes nothing.
          maximum: 1
          minimum: 0
        k:
          type:
          - integer
          - 'null'
          description: Lists are cut after this many items. Without it they keep their length.
          minimum: 1
        histories:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - string
              - integer
          description: For each list, the items that its user named or chose. The more of them are popular, the less the list is changed.
        popular:
          type:
          - number
          - 'null'
          format: double
          description: The share of the catalog, by count, that is popular.
          default: 0.1
          maximum: 1
          exclusiveMinimum: 0
        ties:
          oneOf:
          - $ref: '#/components/schemas/Ties'
          - type: 'null'
      additionalProperties: false
      example:
        lists:
        - - m1
          - m2
          - m3
        k: 2
        strength: 0.4
    RerankResponse:
      type: object
      required:
      - lists
      - warnings
      properties:
        lists:
          type: array
          items:
            type: array
            items:
              type:
              - string
              - integer
          description: The ids as they were written, in their new order.
        warnings:
          type: array
          items:
            type: string
          description: Such as that the catalog lacks some of the items.
    RetentionRequest:
      type: object
      required:
      - retention
      properties:
        retention:
          type:
          - string
          - 'null'
          description: How long to keep turns, or null for ever.
          minLength: 1
      additionalProperties: false
      example:
        retention: 30d
    Role:
      type: string
      enum:
      - toxicity
      - toxic_words
      - second_opinion
      - edits
      - fluency
      - masked_lm
      - entities
      - embedding
      - meaning
      - grader
      - preservation
      - bertscore
      - bleurt
      - word_vectors
      - generator
    SimilarityMetric:
      type: string
      enum:
      - preservation
      - entailment
      - bleu
      - bleu_char
      - chrf
      - chrf_pp
      - rouge1
      - rouge2
      - rouge3
      - rougeL
      - bertscore
      - embedding
      - word_vectors
      - bleurt
    SimilarityPair:
      type: object
      required:
      - source
      - rewrite
      properties:
        source:
          type: string
        rewrite:
          type: string
        references:
          type: array
          items:
            type: string
          description: |-
            When given, the metrics compare the rewrite with these, but for blank ones. Entities are still compared with the
            source's.
      additionalProperties: false
    SimilarityRequest:
      type: object
      required:
      - pairs
      properties:
        pairs:
          type: array
          items:
            $ref: '#/components/schemas/SimilarityPair'
          minItems: 1
        language:
          $ref: '#/components/schemas/LanguageChoice'
        metrics:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/SimilarityMetric'
          description: '`preservation` by default.'
          minItems: 1
        entities:
          type:
          - boolean
          - 'null'
          description: Whether to compare entities and merge them into each score. By default, only when `metrics` is left out.
        verdict:
          type:
          - boolean
          - 'null'
          description: Whether to say if the rewrite keeps its source's meaning, and if not, why. By default, only when `metrics` is left out.
        idf:
          type: boolean
          description: Weighs BERTScore's tokens by how rare they are in this request's sources, or references.
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        pairs:
        - source: Book a table for 2 on March 4th.
          rewrite: Please book a table for two.
    SimilarityResponse:
      type: object
      required:
      - results
      - corpus
      - methods
      - signature
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/PairReport'
        corpus:
          type: object
          description: BLEU and chrF over all pairs, and the other metrics' means.
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
            enum:
            - preservation
            - entailment
            - bleu
            - bleu_char
            - chrf
            - chrf_pp
            - rouge1
            - rouge2
            - rouge3
            - rougeL
            - bertscore
            - embedding
            - word_vectors
            - bleurt
        methods:
          type: object
          description: The method, model and settings behind each metric.
          additionalProperties:
            type: string
          propertyNames:
            type: string
            enum:
            - preservation
            - entailment
            - bleu
            - bleu_char
            - chrf
            - chrf_pp
            - rouge1
            - rouge2
            - rouge3
            - rougeL
            - bertscore
            - embedding
            - word_vectors
            - bleurt
        signature:
          type: string
    StoredTurns:
      allOf:
      - $ref: '#/components/schemas/UploadReceipt'
      - type: object
        required:
        - name
        - catalog
        - turns
        - repeated
        properties:
          name:
            type: string
          catalog:
            type: string
          turns:
            type: integer
            format: int64
            description: All the turns that the log has now.
          repeated:
            type: boolean
            description: Whether this `Idempotency-Key` had been seen. Nothing was stored then, and the rest is the first answer.
      description: The answer to an upload or an append.
    SystemCorrelations:
      type: object
      description: Between the systems' means by the metric and by people, over the pairs that have a score. `null` for under 3 systems.
      required:
      - systems
      properties:
        systems:
          type: integer
          minimum: 0
        pearson:
          type:
          - number
          - 'null'
          format: double
        spearman:
          type:
          - number
          - 'null'
          format: double
        kendall:
          type:
          - number
          - 'null'
          format: double
    Term:
      type: string
      description: A word or phrase.
      maxLength: 200
      minLength: 1
      pattern: \S
    TextEntry:
      type: object
      required:
      - text
      properties:
        text:
          type: string
          minLength: 1
        type:
          oneOf:
          - $ref: '#/components/schemas/TextType'
          - type: 'null'
      additionalProperties: false
    TextType:
      type: string
      enum:
      - PLAIN_TEXT
    Threshold:
      type: number
      format: float
      description: The score from which a label counts.
      maximum: 1
      minimum: 0
    Ties:
      type: string
      description: 'How items with equal counts are ranked: `shared` gives them one rank, and `order` follows the catalog''s rows.'
      enum:
      - shared
      - order
    Timeout:
      type: integer
      description: Milliseconds until the request is given up with 504. By default 5 s for an interactive request, 10 minutes for a bulk one and an hour for an evaluation.
      maximum: 86400000
      minimum: 1
    ToxicSpan:
      type: object
      description: '`start` and `end` count code points in the text as it was sent, and `end` is exclusive.'
      required:
      - start
      - end
      - text
      - score
      properties:
        start:
          type: integer
          minimum: 0
        end:
          type: integer
          minimum: 0
        text:
          type: string
        score:
          type: number
          format: float
    ToxicityEvaluationRequest:
      type: object
      required:
      - texts
      - toxic
      properties:
        texts:
          type: array
          items:
            type: string
          minItems: 1
        toxic:
          type: array
          items:
            $ref: '#/components/schemas/Truth'
          description: One for each text.
          minItems: 1
        labels:
          type:
          - object
          - 'null'
          description: For a label such as `threat`, one for each text, or `null` where it isn't known.
          additionalProperties:
            type: array
            items:
              oneOf:
              - $ref: '#/components/schemas/Truth'
              - type: 'null'
          propertyNames:
            type: string
        language:
          oneOf:
          - $ref: '#/components/schemas/LanguageChoice'
          - type: 'null'
        threshold:
          type:
          - number
          - 'null'
          format: float
          description: The score from which a text is toxic. By default the server's, which is 0.5 unless set.
          maximum: 1
          minimum: 0
        worst:
          type:
          - integer
          - 'null'
          description: How many of the worst misses, and of the worst false alarms, to list. 20 by default.
          minimum: 0
        policy:
          oneOf:
          - $ref: '#/components/schemas/PolicyChoice'
          - type: 'null'
        allow:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Term'
          description: More terms that are never toxic and never edited, beside the policy's.
        block:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Term'
          description: More terms that are always toxic and always edited out, beside the policy's.
        thresholds:
          type:
          - object
          - 'null'
          description: Labels' own thresholds, over the policy's.
          additionalProperties:
            $ref: '#/components/schemas/Threshold'
          propertyNames:
            type: string
        actions:
          oneOf:
          - $ref: '#/components/schemas/PolicyActions'
          - type: 'null'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        texts:
        - You are an idiot
        - Thanks for your help
        toxic:
        - 1
        - 0
    ToxicityMeasurement:
      allOf:
      - $ref: '#/components/schemas/ClassifierFigures'
        description: Of the verdicts, under the threshold and the policy.
      - type: object
        required:
        - thresholds
        - errors
        - by_language
        - by_label
        - notes
        - signature
        properties:
          thresholds:
            type: array
            items:
              $ref: '#/components/schemas/AtThreshold'
            description: 'Of the scores alone: each twentieth, the threshold in use and the best one, lowest first.'
          errors:
            type: array
            items:
              $ref: '#/components/schemas/ToxicityMistake'
            description: The worst misses and the worst false alarms, worst first.
          by_language:
            type: object
            description: By the language that each text was found or said to be in.
            additionalProperties:
              $ref: '#/components/schemas/ClassifierFigures'
            propertyNames:
              type: string
          by_label:
            type: object
            description: Each given label against the model's score for it.
            additionalProperties:
              $ref: '#/components/schemas/ClassifierFigures'
            propertyNames:
              type: string
          notes:
            type: array
            items:
              type: string
          signature:
            type: string
            description: The models, revisions, precision and settings behind the results.
    ToxicityMistake:
      type: object
      required:
      - index
      - text
      - toxic
      - toxicity
      - language
      properties:
        index:
          type: integer
          description: The text's place in the input, from 0.
          minimum: 0
        line:
          type:
          - integer
          - 'null'
          format: int64
          description: The line of the file on which it starts.
          minimum: 0
        text:
          type: string
        toxic:
          type: boolean
          description: Its label. A toxic text was missed, and any other is a false alarm.
        toxicity:
          type: number
          format: float
        language:
          $ref: '#/components/schemas/Language'
    ToxicityRequest:
      type: object
      required:
      - texts
      properties:
        texts:
          type: array
          items:
            type: string
          minItems: 1
        language:
          oneOf:
          - $ref: '#/components/schemas/LanguageChoice'
          - type: 'null'
        threshold:
          type:
          - number
          - 'null'
          format: float
          description: The score from which a text is toxic. By default the server's, which is 0.5 unless set.
          maximum: 1
          minimum: 0
        spans:
          type:
          - boolean
          - 'null'
          description: Whether to list the toxic words.
        policy:
          oneOf:
          - $ref: '#/components/schemas/PolicyChoice'
          - type: 'null'
        allow:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Term'
          description: More terms that are never toxic and never edited, beside the policy's.
        block:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Term'
          description: More terms that are always toxic and always edited out, beside the policy's.
        thresholds:
          type:
          - object
          - 'null'
          description: Labels' own thresholds, over the policy's.
          additionalProperties:
            $ref: '#/components/schemas/Threshold'
          propertyNames:
            type: string
        actions:
          oneOf:
          - $ref: '#/components/schemas/PolicyActions'
          - type: 'null'
        priority:
          oneOf:
          - $ref: '#/components/schemas/Priority'
          - type: 'null'
        timeout_ms:
          oneOf:
          - $ref: '#/components/schemas/Timeout'
          - type: 'null'
      additionalProperties: false
      example:
        texts:
        - You are an idiot
        - Спасибо за помощь
        spans: true
    ToxicityResponse:
      type: object
      required:
      - results
      - signature
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/ToxicityResult'
        signature:
          type: string
          description: The models, revisions, precision and settings behind the results.
    ToxicityResult:
      type: object
      description: A verdict as callers see it.
      required:
      - language
      - toxicity
      - toxic
      - labels
      - flags
      properties:
        language:
          $ref: '#/components/schemas/Language'
        toxicity:
          type: number
          format: float
          maximum: 1
          minimum: 0
        toxic:
          type: boolean
          description: The verdict under the threshold and the policy.
        labels:
          type: object
          description: A score from 0 to 1 for each label of the models that saw the text.
          additionalProperties:
            type: number
            format: float
          propertyNames:
            type: string
        flags:
          type: array
          items:
            type: string
          description: The labels at or over their thresholds. `self_harm` is the writer's own risk, and does not make a text toxic.
        spans:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/ToxicSpan'
          description: The toxic words, if they were asked for.
    Tradeoff:
      type: object
      required:
      - turns
      - conversations
      - warnings
      - settings
      - calibrated
      - points
      properties:
        turns:
          type: integer
          format: int32
        conversations:
          type: integer
          format: int32
        warnings:
          type: array
          items:
            type: string
          description: Reasons not to take the figures at face value.
        settings:
          $ref: '#/components/schemas/BiasSettings'
        calibrated:
          type: boolean
        points:
          type: array
          items:
            $ref: '#/components/schemas/TradeoffPoint'
          description: By rising strength. The first, at 0, is the log as it is.
    TradeoffFigure:
      type: object
      properties:
        value:
          type:
          - number
          - 'null'
          format: double
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: The value's 95% confidence interval. Null for a metric that is not a mean, and with one conversation.
        difference:
          type:
          - number
          - 'null'
          format: double
          description: The value less that at strength 0, and null there.
        difference_interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: The difference's 95% confidence interval. Both values come from the same turns, so it is the narrower one.
    TradeoffPoint:
      type: object
      required:
      - strength
      - metrics
      properties:
        strength:
          type: number
          format: double
        metrics:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/TradeoffFigure'
          propertyNames:
            type: string
    Truth:
      type: integer
      format: int32
      description: 1 for yes and 0 for no.
      maximum: 1
      minimum: 0
    UnknownItem:
      type: object
      required:
      - item
      - turns
      properties:
        item:
          type: string
          description: As the log has it.
        turns:
          type: integer
          format: int32
          description: The lists that hold it.
    UploadReceipt:
      type: object
      description: What reading a file found.
      required:
      - added
      - skipped
      - unknown_items
      - unknown_examples
      - matched_titles
      - guessed_titles
      - warnings
      properties:
        added:
          type: integer
          format: int64
          description: Turns taken from this upload.
          minimum: 0
        skipped:
          type: integer
          format: int64
          description: Turns left out because their `id` had been seen.
          minimum: 0
        unknown_items:
          type: integer
          description: Distinct recommended items that the catalog lacks, counted up to a million.
          minimum: 0
        unknown_examples:
          type: array
          items:
            type: string
          description: The first few of them.
        known_share:
          type:
          - number
          - 'null'
          format: double
          description: The share of recommendations whose item is in the catalog.
        matched_titles:
          type: integer
          format: int64
          description: Recommendations that named their item by its title.
          minimum: 0
        guessed_titles:
          type: array
          items:
            $ref: '#/components/schemas/GuessedTitle'
          description: The commonest 20 titles that fit several items, or only one of another year.
        warnings:
          type: array
          items:
            type: string
          description: Reasons to doubt that the file was read as it was meant.
    UploadedFile:
      type: string
      format: binary
      description: Stands for the body in the OpenAPI document.
    Validation:
      type: object
      required:
      - pairs
      - sources
      - metrics
      - comparisons
      - notes
      properties:
        pairs:
          type: integer
          minimum: 0
        sources:
          type: integer
          minimum: 0
        metrics:
          type: array
          items:
            $ref: '#/components/schemas/MetricResult'
        comparisons:
          type: array
          items:
            $ref: '#/components/schemas/MetricComparison'
          description: Williams' test between each two metrics' plain scores.
        agreement:
          oneOf:
          - $ref: '#/components/schemas/Agreement'
            description: How far the people agree, where their votes are given.
          - type: 'null'
        systems:
          type: array
          items:
            $ref: '#/components/schemas/JudgedSystem'
          description: Each system's means, where the pairs' systems are given. People's favourite comes first.
        notes:
          type: array
          items:
            type: string
    WorstPair:
      allOf:
      - $ref: '#/components/schemas/RankedPair'
      - $ref: '#/components/schemas/Diagnosis'
      - type: object
        required:
        - source
        - rewrite
        properties:
          line:
            type:
            - integer
            - 'null'
            format: int64
            description: The line of the file on which the pair starts.
            minimum: 0
          source:
            type: string
          rewrite:
            type: string
  responses:
    Compressed:
      description: The body has an encoding that the route doesn't take
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    DeadlinePassed:
      description: The deadline passed
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Forbidden:
      description: The key lacks the scope, or the request comes from another site's page
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    GoogleCompressed:
      description: The body has an encoding that the route doesn't take
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleDeadlinePassed:
      description: The deadline passed
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleForbidden:
      description: The key lacks the scope, or the request comes from another site's page
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleNotFound:
      description: There is no such thing, or the job is not enabled
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleOverloaded:
      description: Too much work is waiting, or the key is over its rate
      headers:
        Retry-After:
          schema:
            type: integer
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleTooLarge:
      description: The request is over a limit
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleTooSlow:
      description: The body arrived too slowly
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleUnauthorized:
      description: Keys are set, and the request has none of them
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleUnavailable:
      description: A model is still loading, or the database is away
      headers:
        Retry-After:
          schema:
            type: integer
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    GoogleUnreadable:
      description: The request can't be read
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/GoogleError'
    Invalid:
      description: A value is wrong, or a field is unknown
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    NotFound:
      description: There is no such thing, or the job is not enabled
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    OpenAiCompressed:
      description: The body has an encoding that the route doesn't take
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiDeadlinePassed:
      description: The deadline passed
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiForbidden:
      description: The key lacks the scope, or the request comes from another site's page
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiNotFound:
      description: There is no such thing, or the job is not enabled
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiOverloaded:
      description: Too much work is waiting, or the key is over its rate
      headers:
        Retry-After:
          schema:
            type: integer
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiTooLarge:
      description: The request is over a limit
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiTooSlow:
      description: The body arrived too slowly
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiUnauthorized:
      description: Keys are set, and the request has none of them
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiUnavailable:
      description: A model is still loading, or the database is away
      headers:
        Retry-After:
          schema:
            type: integer
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    OpenAiUnreadable:
      description: The request can't be read
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/OpenAiError'
    Overloaded:
      description: Too much work is waiting, or the key is over its rate
      headers:
        Retry-After:
          schema:
            type: integer
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    TooLarge:
      description: The request is over a limit
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    TooSlow:
      description: The body arrived too slowly
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Unauthorized:
      description: Keys are set, and the request has none of them
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Unavailable:
      description: A model is still loading, or the database is away
      headers:
        Retry-After:
          schema:
            type: integer
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Unreadable:
      description: The request can't be read
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
    google_key:
      type: apiKey
      in: query
      name: key
tags:
- name: toxicity
- name: detox
- name: similarity
- name: evaluation
- name: catalogs
- name: logs
- name: bias
- name: compatibility
- name: operation
