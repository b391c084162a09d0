<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="es">
    <identifier>101</identifier>
    <title>Daños por inundaciones de ríos</title>
    <description>Encontrar noticias sobre los daños y las evacuaciones que causan las inundaciones de los ríos.</description>
    <narrative>Son muy relevantes los documentos que describen una inundación concreta y sus efectos en personas, viviendas o cultivos. Los que tratan de protección o seguros y mencionan una inundación pasada son parcialmente relevantes. Los daños por fuego o viento no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>102</identifier>
    <title>Nuevos carriles bici</title>
    <description>Encontrar noticias sobre carriles para bicicletas que una ciudad ha construido o aprobado.</description>
    <narrative>Son muy relevantes los documentos que nombran un tramo concreto. Las peticiones de más carriles y las menciones de pasada son parcialmente relevantes. Las carreras ciclistas, los senderos y los carriles de autobús no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>103</identifier>
    <title>Horario de las bibliotecas</title>
    <description>Encontrar noticias sobre cambios en el horario de apertura de las bibliotecas públicas.</description>
    <narrative>Son muy relevantes los documentos que anuncian que una biblioteca abrirá más o menos horas. Un cambio que solo se estudia es parcialmente relevante. Las actividades de las bibliotecas y los horarios de otras instituciones no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>104</identifier>
    <title>Subida de los alquileres</title>
    <description>Encontrar noticias sobre la subida del precio del alquiler de pisos y casas.</description>
    <narrative>Son muy relevantes los documentos que dan la magnitud o las causas de una subida. Los que citan el alquiler como una causa de otro problema son parcialmente relevantes. El alquiler de locales, vehículos o equipos no es relevante.</narrative>
  </topic>
  <topic lang="es">
    <identifier>105</identifier>
    <title>Huelgas en el transporte público</title>
    <description>Encontrar noticias sobre huelgas de trabajadores de autobús, tranvía, metro o tren.</description>
    <narrative>Son muy relevantes las noticias de una huelga convocada, en curso o terminada. Una mención de pasada es parcialmente relevante. Las huelgas de otros sectores, incluidas las de mercancías, y otras interrupciones no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>106</identifier>
    <title>Restricciones de agua por sequía</title>
    <description>Encontrar noticias sobre límites al consumo de agua impuestos a causa de la sequía.</description>
    <narrative>Son muy relevantes los documentos que dicen qué se prohíbe o se raciona en hogares o cultivos. Las noticias de una sequía que podría traer límites son parcialmente relevantes. Los precios, las averías y las aguas residuales no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>107</identifier>
    <title>Paneles solares en edificios públicos</title>
    <description>Encontrar noticias sobre paneles solares instalados en colegios, hospitales, ayuntamientos y otros edificios públicos.</description>
    <narrative>Son muy relevantes los documentos sobre una instalación así o su proyecto. Los paneles citados como detalle de otra obra son parcialmente relevantes. Las viviendas, las empresas y los parques solares no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>108</identifier>
    <title>Falta de médicos rurales</title>
    <description>Encontrar noticias sobre la falta de médicos de familia en pueblos y zonas rurales.</description>
    <narrative>Son muy relevantes los documentos que describen la escasez o una medida contra ella. Una mención de pasada es parcialmente relevante. La escasez en las ciudades o en otras profesiones no es relevante.</narrative>
  </topic>
</topics>
